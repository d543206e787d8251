// A stand-in for VTune's collector, which writes each event as a line of fields
// between tabs to the file $COLLECTOR_LOG. $COLLECTOR_FAULT makes it misbehave.
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { unsigned end, line; } Row;

// The three structures, each on its own so that the C compiler lays it out.
typedef struct {
  unsigned id; char *name; void *address; unsigned size, row_count; Row *rows;
  unsigned unused; char *class_name, *file;
} Unload;
typedef struct {
  unsigned id; char *name; void *address; unsigned size, row_count; Row *rows;
  char *class_name, *file, *module;
} Load;
typedef struct {
  unsigned id, parent; char *name; void *address; unsigned size, row_count; Row *rows;
  char *class_name, *file;
} Inline;
_Static_assert(sizeof(Unload) == 64 && sizeof(Load) == 64 && sizeof(Inline) == 56, "sizes");

static FILE *out;

static int fault(const char *name) {
  const char *chosen = getenv("COLLECTOR_FAULT");
  return chosen && !strcmp(chosen, name);
}

static const char *text(const char *s) { return s ? s : ""; }

#define PRINT(kind, m, parent, module) do { \
    fprintf(out, "%s\t%u\t%u\t%zu\t%u\t%s\t%s\t%s\t", kind, m->id, parent, (size_t)m->address, m->size, m->name, text(m->file), text(module)); \
    for (unsigned i = 0; i < m->row_count; i++) fprintf(out, "%u %u ", m->rows[i].end, m->rows[i].line); \
  } while (0)

unsigned Initialize(void) {
  out = fopen(getenv("COLLECTOR_LOG"), "a");
  fputs("initialize\n", out);
  fflush(out);
  return !fault("idle");
}

unsigned NotifyEvent(unsigned event, void *data) {
  Unload *unload = data;
  Load *load = data;
  Inline *inlined = data;
  switch (event) {
  case 2: fputs(data ? "unknown" : "shutdown", out); break;
  case 14: PRINT("unload", unload, 0, NULL); break;
  case 16: PRINT("inline", inlined, inlined->parent, NULL); break;
  case 21: PRINT("load", load, 0, load->module); break;
  default: fputs("unknown", out);
  }
  fputc('\n', out);
  fflush(out);
  return !fault("refuse");
}
