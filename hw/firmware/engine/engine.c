#include "engine/engine.h"

#include "base/words.h"
#include "hal/background.h"

// The longest wait with no progress: more than the supervisor needs to give up on an SSD.
#define ENGINE_TIME SECONDS(130)
#define FAULTS (EVENT(TREE_FAULT) | EVENT(UNWRITABLE))
#define HOLDS (HOLD_READS | HOLD_WRITES | MASK(ENGINE__PAUSE_RANGE))

static uint32_t mode;          // The `engine` register.
static uint32_t lab_switches;  // The part of it that weakens a lab build.
static status_t refusal;
static deadline_t held_since;
static bool aborting, turning_away, operation_pending, stopping, ssd_lost, parked;

static void set_mode(uint32_t value) {
  if (!(mode & HOLDS)) held_since = after(0);
  mode = value;
  REG(engine) = mode | (parked ? HOLD_READS | MASK(ENGINE__PAUSE_WRITES) : 0);
}

bool engine_running(void) { return mode & MASK(ENGINE__RUN); }
bool engine_uses_dram(void) { return mode & MASK(ENGINE__USE_DRAM); }
bool engine_frozen(void) { return mode & MASK(ENGINE__FROZEN); }
bool engine_has_log(void) { return !DS_LAB || !(lab_switches & MASK(ENGINE__NO_LOG)); }
bool engine_uses_journal(void) { return mode & MASK(ENGINE__MAY_TEAR); }
bool engine_tree_is_off(void) { return mode & MASK(ENGINE__TREE_OFF); }

static void set_bit(uint32_t bit, bool on) { set_mode(on ? mode | bit : mode & ~bit); }

void engine_use_journal(bool on) { set_bit(MASK(ENGINE__MAY_TEAR), on && engine_has_log()); }
void engine_switch_tree(bool on) { set_bit(MASK(ENGINE__TREE_OFF), !on); }
void engine_hold_tree(bool on) { set_bit(MASK(ENGINE__HOLD_TREE), on); }
void engine_drain_log(bool on) { set_bit(MASK(ENGINE__DRAIN), on); }

static void apply_refusals(void) {
  status_t reads = refusal;
  if (engine_frozen() && ssd_lost && !reads) reads = STATUS_INTERNAL_ERROR;
  if (aborting && !reads) reads = STATUS_ABORTED;
  if (turning_away && !reads) reads = STATUS_RETRY_LATER;
  status_t writes = engine_frozen() && !refusal ? STATUS_WRITE_FAULT : reads;
  REG(refuse) = PUT(REFUSE__READS, reads) | PUT(REFUSE__WRITES, writes);
}

void engine_refuse(status_t status) {
  refusal = status;
  apply_refusals();
}

void engine_abort_io(bool on) {
  aborting = on;
  apply_refusals();
}

void engine_turn_away_io(bool on) {
  turning_away = on;
  apply_refusals();
}

void engine_freeze(void) {
  if (!engine_running()) return;
  set_mode(mode | MASK(ENGINE__FROZEN));
  // A fault that froze the engine stays raised.
  background_ignore(FAULTS);
  apply_refusals();
}

void engine_lose_ssd(void) {
  ssd_lost = engine_running();
  engine_freeze();
}

void engine_open_memory(void) { set_mode(mode | PUT(ENGINE__MEMORY_OPEN, engine_uses_dram())); }

void engine_use_hmb(bool in_use) {
  set_bit(MASK(ENGINE__HMB_IN_USE), in_use);
  if (!in_use) clear_events(EVENT(HMB_LOST));
}

void engine_lose_hmb(void) { REG(hmb_map) = MASK(HMB_MAP__LOSE); }

void engine_park(bool on) {
  parked = on;
  set_mode(mode);
}

void engine_set_range(extent_t range) {
  REG(range_first) = range.first;
  REG(range_count) = range.end - range.first;
}

uint32_t engine_hold(uint32_t holds) {
  uint32_t before = mode & HOLDS;
  set_mode(mode | holds);
  return before;
}

void engine_release(uint32_t held_before) { set_mode((mode & ~HOLDS) | held_before); }

void engine_hold_only(extent_t range) {
  // The hardware must not compare a block with half of the old range and half of the new.
  engine_hold(MASK(ENGINE__PAUSE_WRITES));
  engine_set_range(range);
  engine_release(MASK(ENGINE__PAUSE_RANGE));
}

uint32_t engine_held_for(void) { return mode & HOLDS ? since(held_since) : 0; }

// A deadline that moves on for as long as the data path sends commands to the SSD.
typedef struct {
  deadline_t deadline;
  uint32_t commands;
} patience_t;

static patience_t be_patient(void) {
  return (patience_t){after(ENGINE_TIME), COUNTER_WORDS[offsetof(counters_t, ssd_commands) / 4]};
}

static bool has_run_out(patience_t* patience) {
  if (!expired(patience->deadline)) return false;
  uint32_t before = patience->commands;
  *patience = be_patient();
  return patience->commands == before;
}

static bool await(uint32_t event, bool writes) {
  patience_t patience = be_patient();
  while (!happened(event)) {
    if ((engine_frozen() && (writes || ssd_lost)) || has_run_out(&patience)) return false;
    doze(event, patience.deadline);
  }
  return true;
}

bool engine_await(uint32_t event) { return happened(event) || await(event, true); }
bool engine_await_operation(uint32_t idle_event, bool writes) {
  if (happens_soon(idle_event)) return true;
  operation_pending = true;
  bool done = await(idle_event, writes);
  operation_pending = false;
  if (!engine_frozen()) background_ignore(0);
  return done;
}

void engine_put_off_faults(void) { background_ignore(FAULTS); }

bool engine_await_clear(const volatile uint32_t* word, uint32_t bits) {
  deadline_t started = after(0);
  while (*word & bits) {
    if (engine_frozen() || expired(started + ENGINE_TIME)) return false;
    doze(0, next_look(started));
  }
  return true;
}

bool engine_await_stillness(void) {
  return await(EVENT(READS_DRAINED), false) && await(EVENT(SCAN_IDLE), false) &&
         await(EVENT(ENGINE_QUIET), false);
}

bool engine_operation_pending(void) { return operation_pending; }

bool engine_await_keys(uint32_t flag) {
  deadline_t deadline = after(MILLISECONDS(1));
  while (!(REG(keys) & flag)) {
    if (expired(deadline)) return false;
  }
  return true;
}

bool engine_start(const uint32_t key[8], const uint32_t nonce[3]) {
  set_mode(MASK(ENGINE__RUN) | PUT(ENGINE__USE_DRAM, board_has_dram()));
  copy_words(&REG(key), key, 8);
  copy_words(&REG(nonce), nonce, 3);
  REG(keys) = MASK(KEYS__LOAD);
  return engine_await_keys(MASK(KEYS__READY));
}

static bool run_keys(uint32_t step) {
  REG(keys) = step;
  // `ready` falls a few cycles after the request.
  (void)REG(keys);
  return engine_await_keys(MASK(KEYS__READY));
}

bool engine_change_key(const uint32_t key[8]) {
  copy_words(&REG(key), key, 8);
  return run_keys(MASK(KEYS__CHANGE));
}

bool engine_drop_earlier_key(void) { return run_keys(MASK(KEYS__DROP_EARLIER)); }
void engine_set_key_flag(uint32_t flag) { set_bit(MASK(ENGINE__KEY_BIT), flag != 0); }
void engine_read_journal(void) { set_bit(MASK(ENGINE__READ_JOURNAL), true); }

static uint32_t switches_of(uint32_t rung) {
  switch (DS_LAB ? rung : RUNG_REAL) {
    case RUNG_RELAY:
      return MASK(ENGINE__NO_CIPHER) | MASK(ENGINE__NO_TAGS) | MASK(ENGINE__NO_LOG);
    case RUNG_ENCRYPTION:
      return MASK(ENGINE__NO_TAGS) | MASK(ENGINE__NO_LOG);
    case RUNG_AUTHENTICATION:
      return MASK(ENGINE__NO_TREE) | MASK(ENGINE__NO_LOG);
    case RUNG_FRESHNESS:
      return MASK(ENGINE__NO_LOG);
    default:
      return 0;
  }
}

void engine_set_rung(uint32_t rung) {
  lab_switches = switches_of(rung);
  set_mode(mode | lab_switches);
}

void engine_set_layout(const layout_t* layout) {
  REG(data_blocks) = layout->data_blocks;
  REG(data_start) = layout->data_start;
  for (uint32_t row = 0; row < MAX_LEVELS; row++) {
    REG(level_start[row]) = layout->level_start[row];
    REG(mirror_start[row]) = layout->mirror_start[row];
    REG(slot_distance[row]) = layout_slot_distance(layout, row + 1);
  }
  REG(top_level) = layout->top_level;
  REG(interleaved) = (layout->flags & LAYOUT_INTERLEAVED) != 0;
  REG(spare_start) = layout->spare_start;
  REG(spare_blocks) = layout->spare_blocks;
  REG(journal_start) = layout->journal_start;
  REG(journal_blocks) = layout->journal_blocks;
  REG(log_start[0]) = layout->log_start[0];
  REG(log_start[1]) = layout->log_start[1];
  REG(log_blocks) = layout->log_blocks;
}

// A host that never stops submitting keeps its queues busy, but only with refused commands.
static bool io_has_ended(void) {
  uint32_t still = EVENT(READS_DRAINED) | EVENT(ENGINE_QUIET);
  return !(REG(queues_busy) & IO_QUEUES) || (REG(events) & still) == still;
}

static void await_end_of_io(void) {
  deadline_t started = after(0);
  while (!io_has_ended() && !expired(started + ENGINE_TIME)) {
    deadline_t look = next_look(started);
    // A duty ends the I/O that waits for the firmware itself.
    background_run_by(look);
    doze(0, look);
  }
}

status_t engine_stopping(void) { return stopping ? refusal : STATUS_OK; }

void engine_stop(void) {
  stopping = true;
  // The table's memory may be gone.
  if (parked) engine_lose_hmb();
  parked = false;
  if (!refusal) engine_refuse(ssd_lost ? STATUS_INTERNAL_ERROR : STATUS_NOT_READY);
  engine_release(0);
  // Only a tree that works can answer the lookups that are still waiting.
  if (engine_frozen()) set_mode(mode | MASK(ENGINE__TREE_OFF));
  await_end_of_io();
  set_mode(mode | MASK(ENGINE__FROZEN) | MASK(ENGINE__TREE_OFF));
  background_ignore(FAULTS);
  await_end_of_io();
  deadline_t deadline = after(ENGINE_TIME);
  while (!happened(EVENT(ENGINE_QUIET)) && !expired(deadline)) doze(EVENT(ENGINE_QUIET), deadline);
  // The engine's reset begins a moment after it stops, and the log must stay off until then.
  if (DS_LAB) set_mode(lab_switches);
  set_mode(0);
  background_ignore(0);
  lab_switches = 0;
  stopping = ssd_lost = false;
  clear_events(EVENT(HMB_LOST) | EVENT(READ_MIRROR));
}

void engine_write_entry(const entry_t* entry) {
  const uint32_t* words = (const uint32_t*)entry;
#pragma GCC unroll 8
  for (size_t i = 0; i < WORDS_OF(*entry); i++) REG(entry[i]) = words[i];
}

void engine_read_entry(entry_t* entry) {
  uint32_t* words = (uint32_t*)entry;
#pragma GCC unroll 8
  for (size_t i = 0; i < WORDS_OF(*entry); i++) words[i] = REG(entry[i]);
}

static block_outcome_t run_block(block_t block, uint32_t action) {
  if (!happened(EVENT(BLOCK_IDLE))) return BLOCK_SSD_ERROR;
  memory_barrier();
  REG(block_address) = block.address;
  REG(block_position[0]) = low_half(block.position);
  REG(block_position[1]) = high_half(block.position);
  REG(block) = PUT(BLOCK__KIND, block.kind) | action | MASK(BLOCK__GO);
  bool done = engine_await_operation(EVENT(BLOCK_IDLE), action & MASK(BLOCK__SEAL));
  memory_barrier();
  return done ? GET(BLOCK__OUTCOME, REG(block)) : BLOCK_SSD_ERROR;
}

block_outcome_t engine_open(block_t block) { return run_block(block, 0); }

block_outcome_t engine_open_with(block_t block, const entry_t* entry) {
  engine_write_entry(entry);
  return engine_open(block);
}

block_outcome_t engine_check(block_t block, const entry_t* entry) {
  engine_write_entry(entry);
  return run_block(block, MASK(BLOCK__CHECK_ONLY));
}

bool engine_seal(block_t block) {
  uint32_t held = engine_hold(0);
  bool ready = !engine_frozen();
  // Even a lab volume has real superblocks: that is how each build knows the other's volumes.
  if (DS_LAB && lab_switches && ready) {
    engine_hold(HOLD_READS);
    ready = engine_await(EVENT(READS_DRAINED)) && engine_await(EVENT(ENGINE_QUIET));
    // The log stays off: it has not counted the writes so far.
    if (ready) set_mode(mode & ~(lab_switches & ~MASK(ENGINE__NO_LOG)));
  }
  bool sealed = ready && run_block(block, MASK(BLOCK__SEAL)) == BLOCK_GOOD;
  set_mode(mode | lab_switches);
  engine_release(held);
  return sealed;
}

bool engine_loop_back(uint32_t position, uint32_t action, block_outcome_t expected) {
  memory_barrier();
  REG(block_position[0]) = position;
  REG(block_position[1]) = 0;
  REG(block) = PUT(BLOCK__KIND, KIND_DATA) | action | MASK(BLOCK__LOOPBACK) | MASK(BLOCK__GO);
  sleep_until(EVENT(BLOCK_IDLE), after(MILLISECONDS(1)));
  // Beside I/O that has only been paused, the block may queue behind one that waits for the SSD.
  if (mode & HOLDS) engine_await_operation(EVENT(BLOCK_IDLE), true);
  memory_barrier();
  return happened(EVENT(BLOCK_IDLE)) && GET(BLOCK__OUTCOME, REG(block)) == expected;
}
