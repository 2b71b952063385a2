// GHASH as sums of data * H^exponent, one for each slot. docs/kernels.md describes the streams.
#pragma once

#include <hls_stream.h>

#include "../common/fields.hpp"

namespace ds {
namespace ghash {

using HashKey = ap_uint<128>;
using Term = ap_uint<152>;
using Sum = ap_uint<136>;

using TermExponent = Field<128, 9>;
using TermSlot = Field<137, 8>;
using TermFirst = Field<145, 1>;
using TermLast = Field<146, 1>;
using TermEarlier = Field<147, 1>;
using SumSlot = Field<128, 8>;

constexpr int kMaxExponent = 258;
constexpr int kTableSize = 512;  // Every exponent that a term can name; the rest give zero.
constexpr int kTables = 2;       // For the newest hash key, and the one before it.
constexpr int kSlots = 256;

// Bit n is the coefficient of x^n.
struct Polynomial {
  uint64_t low;
  uint64_t high;
};

enum class Phase : uint8_t { kWipe, kBuild, kRun };

// What reset restores. The wipe that follows overwrites the storage.
struct Control {
  Polynomial hash_key = {0, 0};
  Polynomial newest_sum = {0, 0};  // Forwarded, since the RAM takes a cycle to show it.
  uint16_t exponent = 0;
  bool newest_table = false;
  uint8_t newest_slot = 0;
  uint8_t pause = 0;
  Phase phase = Phase::kWipe;

  bool busy() const { return phase != Phase::kRun; }
};

// What reset leaves alone.
struct Storage {
  Polynomial powers[kTables * kTableSize];
  Polynomial sums[kSlots];
};

// One clock cycle's work.
void step(Control& control, Storage& storage, hls::stream<HashKey>& hash_key,
          hls::stream<Term>& term, hls::stream<Sum>& sum);

}  // namespace ghash
}  // namespace ds

void mac(hls::stream<ds::ghash::HashKey>& hash_key, hls::stream<ds::ghash::Term>& term,
         hls::stream<ds::ghash::Sum>& sum);
