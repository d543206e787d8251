// Decodes a compressed mesh with meshoptimizer, whose decoders are written in SIMD intrinsics. Argument: rounds.
#include <math.h>
#include "driver.h"
#include "meshoptimizer.h"

enum { side = 128, count = side * side };

static struct Stream {
  size_t stride;
  void (*filter)(void *, size_t, size_t);
  size_t length;
  uint8_t packed[16 * count];
} streams[3];

int main(int argc, char **argv) {
  CHECK(argc == 2);
  static float positions[count][3], directions[count][4];
  static uint8_t vertices[12 * count];
  for (int i = 0; i < count; i++) {
    float x = i % side - side / 2, y = i / side - side / 2, z = (x * x - y * y + random_below(50)) / 100;
    float length = sqrtf(x * x + y * y + z * z + 1);
    positions[i][0] = x, positions[i][1] = y, positions[i][2] = z;
    for (int j = 0; j < 4; j++) directions[i][j] = (j < 3 ? positions[i][j] : 1) / length;
  }
  auto pack = [](Stream &s, size_t stride, decltype(Stream::filter) filter) {
    s.stride = stride, s.filter = filter;
    s.length = meshopt_encodeVertexBuffer(s.packed, sizeof s.packed, vertices, count, stride);
  };
  meshopt_encodeFilterExp(vertices, count, 12, 15, positions[0]);
  pack(streams[0], 12, meshopt_decodeFilterExp);
  meshopt_encodeFilterOct(vertices, count, 8, 12, directions[0]);
  pack(streams[1], 8, meshopt_decodeFilterOct);
  meshopt_encodeFilterQuat(vertices, count, 8, 12, directions[0]);
  pack(streams[2], 8, meshopt_decodeFilterQuat);
  for (int round = 0; round < atoi(argv[1]); round++) {
    for (Stream &s : streams) {
      CHECK(meshopt_decodeVertexBuffer(vertices, count, s.stride, s.packed, s.length) == 0);
      s.filter(vertices, count, s.stride);
      mix_bytes(vertices + round % 64 * (count / 64) * s.stride, count / 64 * s.stride);
    }
  }
  return print_checksum();
}
