// A plugin for qemu-aarch64 that counts the instructions which a Go program runs
// outside its own executable. Only one thread at a time may run such code.
// Debian ships no header for plugins, so the few names are declared here.
#include <inttypes.h>
#include <stdio.h>

struct block;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int flags, void *);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *);
uint64_t qemu_plugin_tb_vaddr(const struct block *);
size_t qemu_plugin_tb_n_insns(const struct block *);

int qemu_plugin_version = VERSION;

static uint64_t count;

static void executed(unsigned cpu, void *length) { count += (uintptr_t)length; }

// Go links its executables at low addresses, and mmap gives high ones.
static void translated(uint64_t id, struct block *b) {
  if (qemu_plugin_tb_vaddr(b) >> 32)
    qemu_plugin_register_vcpu_tb_exec_cb(b, executed, 0, (void *)qemu_plugin_tb_n_insns(b));
}

static void report(uint64_t id, void *unused) { fprintf(stderr, "generated instructions: %" PRIu64 "\n", count); }

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
  qemu_plugin_register_atexit_cb(id, report, NULL);
  return 0;
}
