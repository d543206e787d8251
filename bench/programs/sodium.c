// Ed25519, X25519 and Poly1305 from libsodium, on 64-bit limbs with 128-bit products. Argument: rounds.
#include "crypto_onetimeauth_poly1305.h"
#include "crypto_scalarmult_curve25519.h"
#include "crypto_sign_ed25519.h"
#include "driver.h"

// The library refers to these, and nothing here reaches them.
void randombytes_buf(void *buffer, size_t size) { abort(); }
void sodium_misuse(void) { abort(); }

int main(int argc, char **argv) {
  CHECK(argc == 2);
  static uint8_t seed[32], public[32], secret[64], signature[64], point[32] = {9}, message[16384];
  for (int round = 0; round < atoi(argv[1]); round++) {
    crypto_sign_ed25519_seed_keypair(public, secret, seed);
    crypto_sign_ed25519_detached(signature, NULL, message, 1024, secret);
    CHECK(crypto_sign_ed25519_verify_detached(signature, message, 1024, public) == 0);
    CHECK(crypto_scalarmult_curve25519(seed, signature, point) == 0);
    memcpy(point, seed, sizeof point);
    crypto_onetimeauth_poly1305(message + round % 1024 * 16, message, sizeof message, seed);
    mix_bytes(signature, sizeof signature);
  }
  return print_checksum();
}
