#include "aes_ctr.hpp"

namespace ds {
namespace aes {
namespace {

// A block is four 32-bit columns, with row 0 in the low byte.
const uint8_t kSbox[256] = {
    0x63, 0x7c, 0x77, 0x7b, 0xf2, 0x6b, 0x6f, 0xc5, 0x30, 0x01, 0x67, 0x2b, 0xfe, 0xd7, 0xab, 0x76,
    0xca, 0x82, 0xc9, 0x7d, 0xfa, 0x59, 0x47, 0xf0, 0xad, 0xd4, 0xa2, 0xaf, 0x9c, 0xa4, 0x72, 0xc0,
    0xb7, 0xfd, 0x93, 0x26, 0x36, 0x3f, 0xf7, 0xcc, 0x34, 0xa5, 0xe5, 0xf1, 0x71, 0xd8, 0x31, 0x15,
    0x04, 0xc7, 0x23, 0xc3, 0x18, 0x96, 0x05, 0x9a, 0x07, 0x12, 0x80, 0xe2, 0xeb, 0x27, 0xb2, 0x75,
    0x09, 0x83, 0x2c, 0x1a, 0x1b, 0x6e, 0x5a, 0xa0, 0x52, 0x3b, 0xd6, 0xb3, 0x29, 0xe3, 0x2f, 0x84,
    0x53, 0xd1, 0x00, 0xed, 0x20, 0xfc, 0xb1, 0x5b, 0x6a, 0xcb, 0xbe, 0x39, 0x4a, 0x4c, 0x58, 0xcf,
    0xd0, 0xef, 0xaa, 0xfb, 0x43, 0x4d, 0x33, 0x85, 0x45, 0xf9, 0x02, 0x7f, 0x50, 0x3c, 0x9f, 0xa8,
    0x51, 0xa3, 0x40, 0x8f, 0x92, 0x9d, 0x38, 0xf5, 0xbc, 0xb6, 0xda, 0x21, 0x10, 0xff, 0xf3, 0xd2,
    0xcd, 0x0c, 0x13, 0xec, 0x5f, 0x97, 0x44, 0x17, 0xc4, 0xa7, 0x7e, 0x3d, 0x64, 0x5d, 0x19, 0x73,
    0x60, 0x81, 0x4f, 0xdc, 0x22, 0x2a, 0x90, 0x88, 0x46, 0xee, 0xb8, 0x14, 0xde, 0x5e, 0x0b, 0xdb,
    0xe0, 0x32, 0x3a, 0x0a, 0x49, 0x06, 0x24, 0x5c, 0xc2, 0xd3, 0xac, 0x62, 0x91, 0x95, 0xe4, 0x79,
    0xe7, 0xc8, 0x37, 0x6d, 0x8d, 0xd5, 0x4e, 0xa9, 0x6c, 0x56, 0xf4, 0xea, 0x65, 0x7a, 0xae, 0x08,
    0xba, 0x78, 0x25, 0x2e, 0x1c, 0xa6, 0xb4, 0xc6, 0xe8, 0xdd, 0x74, 0x1f, 0x4b, 0xbd, 0x8b, 0x8a,
    0x70, 0x3e, 0xb5, 0x66, 0x48, 0x03, 0xf6, 0x0e, 0x61, 0x35, 0x57, 0xb9, 0x86, 0xc1, 0x1d, 0x9e,
    0xe1, 0xf8, 0x98, 0x11, 0x69, 0xd9, 0x8e, 0x94, 0x9b, 0x1e, 0x87, 0xe9, 0xce, 0x55, 0x28, 0xdf,
    0x8c, 0xa1, 0x89, 0x0d, 0xbf, 0xe6, 0x42, 0x68, 0x41, 0x99, 0x2d, 0x0f, 0xb0, 0x54, 0xbb, 0x16};

uint32_t sbox(uint32_t column, int row) {
#pragma HLS INLINE
#pragma HLS BIND_STORAGE variable = kSbox type = rom_np impl = lutram
  return static_cast<uint32_t>(kSbox[(column >> (8 * row)) & 0xff]) << (8 * row);
}

// SubBytes of one column, taking row n from the nth argument, which also does ShiftRows.
uint32_t substitute(uint32_t c0, uint32_t c1, uint32_t c2, uint32_t c3) {
#pragma HLS INLINE
  return sbox(c0, 0) | sbox(c1, 1) | sbox(c2, 2) | sbox(c3, 3);
}

uint32_t rotate(uint32_t column) {
#pragma HLS INLINE
  return column >> 8 | column << 24;
}

uint32_t mix(uint32_t column) {
#pragma HLS INLINE
  const uint32_t pairs = column ^ rotate(column);
  const uint32_t carry = (pairs >> 7) & 0x01010101;
  const uint32_t doubled =
      (pairs & 0x7f7f7f7f) << 1 ^ (carry | carry << 1 | carry << 3 | carry << 4);
  return doubled ^ rotate(column) ^ rotate(rotate(pairs));
}

void encrypt(const Storage& storage, uint32_t state[4]) {
#pragma HLS INLINE
whiten:
  for (int c = 0; c < 4; c++) {
#pragma HLS UNROLL
    state[c] ^= storage.round_keys[0][c];
  }
rounds:
  for (int round = 1; round <= kRounds; round++) {
#pragma HLS UNROLL
    const uint32_t old[4] = {state[0], state[1], state[2], state[3]};
  columns:
    for (int c = 0; c < 4; c++) {
#pragma HLS UNROLL
      const uint32_t column =
          substitute(old[c], old[(c + 1) % 4], old[(c + 2) % 4], old[(c + 3) % 4]);
      state[c] = (round == kRounds ? column : mix(column)) ^ storage.round_keys[round][c];
    }
  }
}

void load(Control& control, const Key& key) {
#pragma HLS INLINE
key_words:
  for (int w = 0; w < 8; w++) {
#pragma HLS UNROLL
    control.words[w] = key.range(32 * w + 31, 32 * w).to_uint();
  }
  control.round = 0;
}

// Stores one round key and derives the one after next.
void expand(Control& control, Storage& storage) {
#pragma HLS INLINE
  const uint32_t newest = control.words[7];
  uint32_t word = substitute(newest, newest, newest, newest);
  if (control.round % 2 == 0) {
    word = rotate(word) ^ 1U << (control.round / 2);
  }
next_words:
  for (int w = 0; w < 4; w++) {
#pragma HLS UNROLL
    storage.round_keys[control.round][w] = control.words[w];
    word ^= control.words[w];
    control.words[w] = control.words[w + 4];
    control.words[w + 4] = word;
  }
  control.round++;
}

Response answer(const Storage& storage, const Request& request) {
#pragma HLS INLINE
  const uint64_t nonce_low = RequestNonceLow::get(request);
  const auto counter = static_cast<uint32_t>(RequestCounter::get(request));
  uint32_t state[4] = {static_cast<uint32_t>(nonce_low), static_cast<uint32_t>(nonce_low >> 32),
                       static_cast<uint32_t>(RequestNonceHigh::get(request)),
                       counter << 24 | (counter & 0xff00) << 8};
#pragma HLS ARRAY_PARTITION variable = state type = complete
  encrypt(storage, state);

  const uint64_t bypass = RequestBypass::get(request);
  const uint64_t mask = bypass != 0 ? 0 : ~uint64_t{0};
  Response response = 0;
  BlockLow::set(response, BlockLow::get(request) ^ ((uint64_t{state[1]} << 32 | state[0]) & mask));
  BlockHigh::set(response,
                 BlockHigh::get(request) ^ ((uint64_t{state[3]} << 32 | state[2]) & mask));
  ResponseUser::set(response, RequestUser::get(request));
  ResponseBypass::set(response, bypass);
  return response;
}

}  // namespace

void step(Control& control, Storage& storage, hls::stream<Key>& key, hls::stream<Request>& request,
          hls::stream<Response>& response) {
#pragma HLS INLINE
  if (control.busy()) {
    expand(control, storage);
  } else if (!key.empty()) {
    load(control, key.read());
  } else if (!request.empty()) {
    response.write(answer(storage, request.read()));
  }
}

}  // namespace aes
}  // namespace ds

void aes_ctr(hls::stream<ds::aes::Key>& key, hls::stream<ds::aes::Request>& request,
             hls::stream<ds::aes::Response>& response) {
#pragma HLS INTERFACE mode = ap_ctrl_none port = return
#pragma HLS INTERFACE mode = axis port = key register_mode = off
#pragma HLS INTERFACE mode = axis port = request
#pragma HLS INTERFACE mode = axis port = response
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 18
  static ds::aes::Control control;
#pragma HLS RESET variable = control
#pragma HLS ARRAY_PARTITION variable = control.words type = complete
  static ds::aes::Storage storage;
#pragma HLS RESET variable = storage off
#pragma HLS ARRAY_PARTITION variable = storage.round_keys type = complete dim = 0
  ds::aes::step(control, storage, key, request, response);
}
