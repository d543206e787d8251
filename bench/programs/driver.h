// What the drivers of libraries share.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(ok) ((ok) ? (void)0 : (fprintf(stderr, "%s:%d: failed\n", __FILE_NAME__, __LINE__), exit(1)))

static uint64_t checksum;

static inline void mix(uint64_t word) { checksum = (checksum << 5 | checksum >> 59) * 31 + word; }

static inline void mix_bytes(const void *data, size_t size) {
  const uint8_t *bytes = (const uint8_t *)data;
  for (uint64_t word; size >= 8; size -= 8, bytes += 8) memcpy(&word, bytes, 8), mix(word);
  while (size--) mix(*bytes++);
}

static inline int print_checksum(void) { return printf("%016llx\n", (unsigned long long)checksum) < 0; }

static inline uint32_t random_below(uint32_t limit) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return (state >> 8) % limit;
}

static inline void read_start(const char *path, void *buffer, size_t size) {
  FILE *file = fopen(path, "rb");
  CHECK(file && fread(buffer, 1, size, file) == size);
  fclose(file);
}
