// LZ77 matching, a merge sort and a matrix product, for a 64-bit memory. It is freestanding,
// because there is no wasm64 C library. WASI preview 1 takes 32-bit addresses, which static data has.
#include <stddef.h>
#include <stdint.h>

__attribute__((import_module("wasi_snapshot_preview1"), import_name("fd_write")))
int32_t fd_write(int32_t fd, uint32_t vectors, uint32_t count, uint32_t written);

enum { TEXT = 1 << 20, HASHES = 1 << 15, KEYS = 1 << 16, N = 128, ROUNDS = 14 };
static uint8_t text[TEXT + 256];
static const uint8_t *head[HASHES], *earlier[TEXT];
static uint32_t keys[KEYS], spare[KEYS], a[N][N], b[N][N], c[N][N];
static uint64_t seed = 1;

static uint32_t next(void) { return (seed = seed * 6364136223846793005u + 1442695040888963407u) >> 33; }

__attribute__((noinline)) static size_t compress(const uint8_t *from, size_t size) {
  size_t tokens = 0;
  for (size_t i = 0; i < HASHES; i++) head[i] = NULL;
  for (const uint8_t *p = from; p < from + size; tokens++) {
    size_t hash = (p[0] << 10 ^ p[1] << 5 ^ p[2]) % HASHES, best = 1, tries = 8;
    for (const uint8_t *q = head[hash]; q && tries--; q = earlier[q - from]) {
      size_t n = 0;
      while (n < 255 && p[n] == q[n]) n++;
      if (n > best) best = n;
    }
    earlier[p - from] = head[hash], head[hash] = p;
    p += best;
  }
  return tokens;
}

__attribute__((noinline)) static void sort(uint32_t *v, uint32_t *scratch, size_t n) {
  if (n < 2) return;
  size_t half = n / 2, i = 0, j = half, k = 0;
  sort(v, scratch, half), sort(v + half, scratch, n - half);
  while (i < half && j < n) scratch[k++] = v[i] <= v[j] ? v[i++] : v[j++];
  while (i < half) scratch[k++] = v[i++];
  while (k--) v[k] = scratch[k];
}

__attribute__((noinline)) static void multiply(uint32_t (*out)[N], uint32_t (*x)[N], uint32_t (*y)[N]) {
  for (size_t i = 0; i < N; i++)
    for (size_t k = 0; k < N; k++)
      for (size_t j = 0; j < N; j++) out[i][j] += x[i][k] * y[k][j];
}

static void print(uint64_t sum) {
  static char line[17] = {[16] = '\n'};
  static uint32_t vector[2], written;
  for (int i = 0; i < 16; i++) line[i] = "0123456789abcdef"[sum >> (60 - 4 * i) & 15];
  vector[0] = (uintptr_t)line, vector[1] = sizeof line;
  fd_write(1, (uintptr_t)vector, 1, (uintptr_t)&written);
}

void _start(void) {
  uint64_t sum = 0;
  for (size_t i = 0; i < TEXT; i++) text[i] = i > 999 && next() % 8 ? text[i - 1 - i / 64 % 999] : 'a' + next() % 26;
  for (size_t i = 0; i < N * N; i++) a[i / N][i % N] = next(), b[i / N][i % N] = next();
  for (size_t round = 0; round < ROUNDS; round++) {
    for (size_t i = 0; i < KEYS; i++) keys[i] = next();
    sort(keys, spare, KEYS);
    multiply(c, a, b), multiply(a, b, c), multiply(b, c, a);
    sum = sum * 1000003 + compress(text + round, TEXT - round) + keys[KEYS / 3] + c[round][round];
  }
  print(sum);
}
