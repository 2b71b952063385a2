// The directory and replacement of the node caches. docs/kernels.md describes the commands.
#pragma once

#include <hls_stream.h>

#include "../common/fields.hpp"
#include "ds_params.h"

namespace ds {
namespace cache {

using Command = ap_uint<40>;
using Reply = ap_uint<48>;

// A node's name is its index and then its level, in both commands and replies.
using Node = Field<0, 28>;
using Index = Field<0, 25>;
using Level = Field<25, 3>;
using CommandOp = Field<28, 4>;
using CommandFlag = Field<32, 1>;
using CommandCleanLevels = Field<33, 5>;
using ReplyLine = Field<28, 16>;
using ReplyResult = Field<44, 3>;
using ReplyDirtied = Field<47, 1>;

enum class Op : uint8_t { kConfigure, kLookup, kAllocate, kFilled, kCleaned, kDrop, kSweep };
enum class Result : uint8_t { kNone, kHit, kMiss, kBusy, kBad, kAllocated, kEvict, kFull };

constexpr int bits_for(int count) { return count > 1 ? 1 + bits_for(count / 2) : 0; }

constexpr int kWays = DS_CACHE_WAYS;
constexpr int kCacheLines = DS_CACHE_KIB / 4;  // Of each cache.
constexpr int kCacheSets = kCacheLines / kWays;
static_assert(kCacheSets >= 1, "cache_kib must give at least one set");

// An entry is a node's name, a state and an age. A set's entries fill one word of RAM.
constexpr int kEntryBits = 28 + 3 + bits_for(kWays);
using PackedRow = ap_uint<kWays * kEntryBits>;

// What reset restores: the tallest tree, yet to be cleared.
struct Control {
  uint16_t random = 1;
  uint8_t top = 5;
  bool cleared = false;

  bool busy() const { return !cleared; }
};

// What reset leaves alone.
struct Storage {
  PackedRow rows[2 * kCacheSets];  // The leaf sets, then the inner sets.
};

// Answers one command, if there is one.
void step(Control& control, Storage& storage, hls::stream<Command>& command,
          hls::stream<Reply>& reply);

}  // namespace cache
}  // namespace ds

void meta_cache(hls::stream<ds::cache::Command>& command, hls::stream<ds::cache::Reply>& reply);
