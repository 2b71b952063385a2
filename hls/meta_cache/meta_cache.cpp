#include "meta_cache.hpp"

#include "cache_set.hpp"

namespace ds {
namespace cache {
namespace {

constexpr uint32_t kLeafLevel = 1;

struct Request {
  uint32_t node;
  uint32_t index;
  uint32_t level;
  Op op;
  bool flag;
  uint32_t clean_levels;  // Bit n for level n.
};

// The set that a command may use, and which of its ways.
struct Place {
  uint32_t row;
  Ways ways;
};

struct Outcome {
  Result result;
  bool dirtied;
};

// The XOR of the node's name taken `bits` at a time, which spreads every power-of-two stride.
uint32_t fold(uint32_t node, int bits) {
#pragma HLS INLINE
  uint32_t folded = 0;
pieces:
  for (int shift = 0; bits > 0 && shift < 28; shift += bits) {
#pragma HLS UNROLL
    folded ^= node >> shift;
  }
  return folded & ((1U << bits) - 1);
}

void clear(Control& control, Storage& storage) {
#pragma HLS INLINE
  const PackedRow empty = Set::empty().pack();
clear_rows:
  for (PackedRow& row : storage.rows) {
#pragma HLS PIPELINE II = 1
    row = empty;
  }
  control.cleared = true;
}

Place locate(const Control& control, const Request& request) {
#pragma HLS INLINE
  const bool leaf = request.level == kLeafLevel;
  const uint32_t first_row = leaf ? 0 : kCacheSets;
  if (request.op == Op::kSweep) {
    return {first_row + request.index % kCacheSets, request.index < kCacheSets ? kAllWays : 0};
  }
  // Each level above keeps one inner way to itself, so that a write-back always finds its parent.
  const uint32_t above = !leaf && control.top > request.level ? control.top - request.level : 0;
  return {first_row + fold(request.node, bits_for(kCacheSets)), kAllWays >> above | 1};
}

Ways room_for(const Request& request, const Set& set, Ways usable) {
#pragma HLS INLINE
  const Ways free = set.in_state(State::kFree) & usable;
  const Ways spare = (set.in_state(State::kClean) | set.in_state(State::kBad)) & usable;
  if ((free | spare) != 0) {
    return free != 0 ? free : spare;
  }
  // Writing a node back needs its parent, so a node waits only for its own level or above.
  const Ways ways = set.at_levels(0xffU << request.level) & usable;
  if (request.flag && (ways & set.in_state(State::kCleaning)) != 0) {
    return 0;
  }
  return ways & set.in_state(State::kDirty) & set.at_levels(request.clean_levels);
}

Ways dirty_lines(const Request& request, const Set& set, Ways usable) {
#pragma HLS INLINE
  return set.in_state(State::kDirty) & set.at_levels(1U << request.level) & usable;
}

Outcome look_up(bool writing, Set& set, int way) {
#pragma HLS INLINE
  const State state = set.states[way];
  if (state == State::kBad) {
    set.states[way] = State::kFree;
    return {Result::kBad, false};
  }
  if (state == State::kFilling || (state == State::kCleaning && writing)) {
    return {Result::kBusy, false};
  }
  if (writing) {
    set.states[way] = State::kDirty;
  }
  set.note(Usage::kHit, way);
  return {Result::kHit, writing && state == State::kClean};
}

// Carries out a command on the line that holds its node.
Outcome apply(const Request& request, Set& set, int way) {
#pragma HLS INLINE
  const State state = set.states[way];
  const bool in_transit = state == State::kFilling || state == State::kCleaning;
  if (request.op == Op::kLookup) {
    return look_up(request.flag, set, way);
  }
  if (request.op == Op::kAllocate || (request.op == Op::kDrop && in_transit)) {
    return {Result::kBusy, false};
  }
  if (request.op == Op::kDrop) {
    set.states[way] = State::kFree;
    return {Result::kNone, state == State::kDirty};
  }
  if (request.op == Op::kFilled && state == State::kFilling) {
    set.states[way] = request.flag ? State::kClean : State::kBad;
    if (request.flag) {
      set.note(Usage::kFilled, way);
    }
  } else if (request.op == Op::kCleaned && state == State::kCleaning) {
    set.states[way] = State::kClean;
    set.note(Usage::kCleaned, way);
  }
  return {Result::kNone, false};
}

// Starts the write-back of a dirty victim, or gives any other to the command's node.
Outcome take(const Request& request, Set& set, int way) {
#pragma HLS INLINE
  if (set.states[way] == State::kDirty) {
    set.states[way] = State::kCleaning;
    return {Result::kEvict, false};
  }
  set.states[way] = State::kFilling;
  set.nodes[way] = request.node;
  set.note(Usage::kAllocated, way);
  return {Result::kAllocated, false};
}

// Four steps of a maximal 16-bit LFSR, since a way takes up to four bits.
uint16_t advance(uint16_t lfsr) {
#pragma HLS INLINE
  return lfsr << 4 | ((lfsr >> 12 ^ lfsr >> 11 ^ lfsr >> 9 ^ lfsr) & 0xf);
}

Reply reply_of(uint32_t node, uint32_t line, const Outcome& outcome) {
#pragma HLS INLINE
  Reply reply = 0;
  Node::set(reply, node);
  ReplyLine::set(reply, outcome.result == Result::kNone ? 0 : line);
  ReplyResult::set(reply, static_cast<uint64_t>(outcome.result));
  ReplyDirtied::set(reply, outcome.dirtied ? 1 : 0);
  return reply;
}

Reply serve(Control& control, Storage& storage, const Request& request) {
#pragma HLS INLINE
  const Place place = locate(control, request);
  Set set = Set::unpack(storage.rows[place.row]);
  const uint16_t random = control.random;

  Ways ways = set.holding(request.node);
  const bool present = ways != 0 && request.op != Op::kSweep;
  if (request.op == Op::kSweep || request.op == Op::kAllocate) {
    control.random = advance(random);
    if (!present) {
      ways = request.op == Op::kSweep ? dirty_lines(request, set, place.ways)
                                      : room_for(request, set, place.ways);
    }
  }
  if (ways == 0) {
    const Result failure = request.op == Op::kAllocate ? Result::kFull : Result::kNone;
    return reply_of(request.node, 0, {request.op == Op::kLookup ? Result::kMiss : failure, false});
  }

  const int way = set.highest(ways, random);
  const Outcome outcome = present ? apply(request, set, way) : take(request, set, way);
  storage.rows[place.row] = set.pack();
  return reply_of(set.nodes[way], place.row * kWays + way, outcome);
}

Request parse(const Command& word) {
#pragma HLS INLINE
  return {static_cast<uint32_t>(Node::get(word)),
          static_cast<uint32_t>(Index::get(word)),
          static_cast<uint32_t>(Level::get(word)),
          static_cast<Op>(CommandOp::get(word)),
          CommandFlag::get(word) != 0,
          static_cast<uint32_t>(CommandCleanLevels::get(word) << 1)};
}

}  // namespace

void step(Control& control, Storage& storage, hls::stream<Command>& command,
          hls::stream<Reply>& reply) {
#pragma HLS INLINE
  if (control.busy()) {
    clear(control, storage);
  } else if (!command.empty()) {
    const Request request = parse(command.read());
    if (request.op == Op::kConfigure) {
      control.top = request.level;
      clear(control, storage);
      reply.write(reply_of(request.node, 0, {Result::kNone, false}));
    } else {
      reply.write(serve(control, storage, request));
    }
  }
}

}  // namespace cache
}  // namespace ds

void meta_cache(hls::stream<ds::cache::Command>& command, hls::stream<ds::cache::Reply>& reply) {
#pragma HLS INTERFACE mode = ap_ctrl_none port = return
#pragma HLS INTERFACE mode = axis port = command
#pragma HLS INTERFACE mode = axis port = reply
  static ds::cache::Control control;
#pragma HLS RESET variable = control
  static ds::cache::Storage storage;
#pragma HLS BIND_STORAGE variable = storage.rows type = ram_1p impl = lutram
  ds::cache::step(control, storage, command, reply);
}
