#include "mac.hpp"

namespace ds {
namespace ghash {
namespace {

// Cycles between writing the table and reading it: more than the pipeline is deep.
constexpr uint8_t kTablePause = 10;

// GCM puts a byte's lowest coefficient in its top bit. This converts in either direction.
uint64_t reflect_bytes(uint64_t word) {
#pragma HLS INLINE
  word = (word >> 4 & 0x0f0f0f0f0f0f0f0f) | (word & 0x0f0f0f0f0f0f0f0f) << 4;
  word = (word >> 2 & 0x3333333333333333) | (word & 0x3333333333333333) << 2;
  return (word >> 1 & 0x5555555555555555) | (word & 0x5555555555555555) << 1;
}

template <int Width>
Polynomial block_of(const ap_uint<Width>& word) {
#pragma HLS INLINE
  return {reflect_bytes(BlockLow::get(word)), reflect_bytes(BlockHigh::get(word))};
}

uint64_t multiply32(uint32_t a, uint32_t b) {
#pragma HLS INLINE
  uint64_t product = 0;
rows:
  for (int bit = 0; bit < 32; bit++) {
#pragma HLS UNROLL
    product ^= (b >> bit & 1) != 0 ? uint64_t{a} << bit : 0;
  }
  return product;
}

// This and multiply() are each a step of Karatsuba: three half-size products in place of four.
Polynomial multiply64(uint64_t a, uint64_t b) {
#pragma HLS INLINE
  const uint64_t low = multiply32(a, b);
  const uint64_t high = multiply32(a >> 32, b >> 32);
  const uint64_t middle = multiply32(a ^ a >> 32, b ^ b >> 32) ^ low ^ high;
  return {low ^ middle << 32, high ^ middle >> 32};
}

// word * x^128, where x^128 = x^7 + x^2 + x + 1.
Polynomial fold(uint64_t word) {
#pragma HLS INLINE
  return {word ^ word << 1 ^ word << 2 ^ word << 7, word >> 63 ^ word >> 62 ^ word >> 57};
}

Polynomial multiply(const Polynomial& a, const Polynomial& b) {
#pragma HLS INLINE
  const Polynomial low = multiply64(a.low, b.low);
  const Polynomial high = multiply64(a.high, b.high);
  const Polynomial middle = multiply64(a.low ^ a.high, b.low ^ b.high);
  const uint64_t shared = low.high ^ high.low;
  const Polynomial top = fold(high.high);
  const Polynomial next = fold(shared ^ high.high ^ middle.high ^ top.high);
  return {low.low ^ next.low, shared ^ low.low ^ middle.low ^ top.low ^ next.high};
}

// A RAM has one write port, so an interval of 1 needs one store to each array in the whole of
// step().
struct Store {
  bool enabled = false;
  uint16_t address = 0;
  Polynomial value = {0, 0};

  Store() = default;
  Store(uint16_t to, const Polynomial& what) : enabled(true), address(to), value(what) {}
};

// Leaves the powers of the zero key, and no sums.
void wipe(Control& control, Store& power, Store& total) {
#pragma HLS INLINE
  power = {control.exponent, {control.exponent % kTableSize == 0 ? 1U : 0U, 0}};
  total = {static_cast<uint16_t>(control.exponent % kSlots), {0, 0}};
  if (++control.exponent == kTables * kTableSize) {
    control.exponent = kMaxExponent;
    control.pause = kTablePause;
    control.phase = Phase::kBuild;
  }
}

Store accumulate(Control& control, const Storage& storage, const Term& term, Polynomial total,
                 hls::stream<Sum>& sum) {
#pragma HLS INLINE
  const auto slot = static_cast<uint8_t>(TermSlot::get(term));
  if (TermFirst::get(term) == 0) {
    const Polynomial old = slot == control.newest_slot ? control.newest_sum : storage.sums[slot];
    total = {total.low ^ old.low, total.high ^ old.high};
  }
  control.newest_sum = total;
  control.newest_slot = slot;
  if (TermLast::get(term) != 0) {
    Sum word = 0;
    BlockLow::set(word, reflect_bytes(total.low));
    BlockHigh::set(word, reflect_bytes(total.high));
    SumSlot::set(word, slot);
    sum.write(word);
  }
  return {slot, total};
}

}  // namespace

void step(Control& control, Storage& storage, hls::stream<HashKey>& hash_key,
          hls::stream<Term>& term, hls::stream<Sum>& sum) {
#pragma HLS INLINE
  const bool building = control.phase == Phase::kBuild;
  Store power;
  Store total;
  if (control.phase == Phase::kWipe) {
    wipe(control, power, total);
  } else if (control.pause != 0) {
    control.pause--;
  } else if (building && control.exponent == kMaxExponent) {
    control.phase = Phase::kRun;
  } else if (!building && !hash_key.empty()) {
    control.hash_key = block_of(hash_key.read());
    control.newest_table = !control.newest_table;
    control.exponent = 0;
    control.phase = Phase::kBuild;
  } else if (building || !term.empty()) {
    // One multiplier serves both the table and the terms.
    const Term word = building ? Term(0) : term.read();
    const uint16_t table = control.newest_table != (TermEarlier::get(word) != 0) ? kTableSize : 0;
    const Polynomial product =
        multiply(building ? control.hash_key : block_of(word),
                 storage.powers[table | (building ? control.exponent : TermExponent::get(word))]);
    if (building) {
      power = {static_cast<uint16_t>(table | ++control.exponent), product};
      control.pause = kTablePause;
    } else {
      total = accumulate(control, storage, word, product, sum);
    }
  }
  if (power.enabled) storage.powers[power.address] = power.value;
  if (total.enabled) storage.sums[total.address] = total.value;
}

}  // namespace ghash
}  // namespace ds

void mac(hls::stream<ds::ghash::HashKey>& hash_key, hls::stream<ds::ghash::Term>& term,
         hls::stream<ds::ghash::Sum>& sum) {
#pragma HLS INTERFACE mode = ap_ctrl_none port = return
#pragma HLS INTERFACE mode = axis port = hash_key register_mode = off
#pragma HLS INTERFACE mode = axis port = term
#pragma HLS INTERFACE mode = axis port = sum
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 8
  static ds::ghash::Control control;
#pragma HLS RESET variable = control
  static ds::ghash::Storage storage;
#pragma HLS RESET variable = storage off
#pragma HLS BIND_STORAGE variable = storage.powers type = ram_s2p impl = bram
#pragma HLS BIND_STORAGE variable = storage.sums type = ram_s2p impl = lutram
// kTablePause keeps the table's reads clear of its writes, and newest_sum covers distance 1.
#pragma HLS DEPENDENCE variable = storage.powers type = inter dependent = false
#pragma HLS DEPENDENCE variable = storage.sums type = inter direction = RAW distance = \
    2 dependent = true
  ds::ghash::step(control, storage, hash_key, term, sum);
}
