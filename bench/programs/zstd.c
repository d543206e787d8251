// Compresses the start of a file with Zstandard at four levels, and expands it. Arguments: rounds, file.
#include "driver.h"
#include "zstd.h"

enum { size = 1 << 20 };
static char text[size], packed[ZSTD_COMPRESSBOUND(size)], unpacked[size];

int main(int argc, char **argv) {
  CHECK(argc == 3);
  read_start(argv[2], text, size);
  static const int levels[] = {1, 3, 6, 9};
  ZSTD_CCtx *encoder = ZSTD_createCCtx();
  for (int round = 0; round < 4 * atoi(argv[1]); round++) {
    // The compressed bytes depend on the size of a pointer, so they stay out of the checksum.
    size_t length = ZSTD_compressCCtx(encoder, packed, sizeof packed, text + round, size - round, levels[round % 4]);
    for (int i = 0; i < 4; i++) CHECK(ZSTD_decompress(unpacked, size, packed, length) == size - round);
    mix_bytes(unpacked, size - round);
  }
  return print_checksum();
}
