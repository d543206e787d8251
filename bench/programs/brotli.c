// Compresses the start of a file with Brotli at three levels, and expands it. Arguments: rounds, file.
#include <brotli/decode.h>
#include <brotli/encode.h>
#include "driver.h"

enum { size = 1 << 19 };
static uint8_t text[size], packed[2 * size], unpacked[size];

int main(int argc, char **argv) {
  CHECK(argc == 3);
  read_start(argv[2], text, size);
  static const int levels[] = {1, 5, 9};
  for (int round = 0; round < 3 * atoi(argv[1]); round++) {
    size_t length = sizeof packed, restored = size;
    CHECK(BrotliEncoderCompress(levels[round % 3], 20, BROTLI_MODE_TEXT, size - round, text + round, &length, packed));
    for (int i = 0; i < 4; i++) CHECK(BrotliDecoderDecompress(length, packed, &restored, unpacked));
    mix_bytes(unpacked, restored);
  }
  return print_checksum();
}
