"""How to take each rule of docs/crash-safety.md out of the card, and what must then go wrong."""

from typing import NamedTuple


class Removal(NamedTuple):
    scenario: str
    source: str
    enforcement: str
    without: str
    symptom: str
    after: str = ""  # What comes before `enforcement`, if that alone is not unique.


LOST, FALSE_ERROR = "lost change", "false error"

FIRMWARE = [
    Removal(
        "rule_1_a_new_unlock_never_repeats_a_nonce",
        "volume/open.c",
        "mix_with_entropy(nonce, unlock->nonce_seed, COUNT_OF(nonce));",
        "",
        "nonce used twice",
    ),
    Removal(
        "rule_3_a_trim_is_logged_before_it_deallocates",
        "volume/trim.c",
        "engine_log_trims(ranges, count)",
        "true",
        FALSE_ERROR,
    ),
    Removal(
        "rule_3_a_write_waits_for_the_deallocate_of_its_block",
        "volume/trim.c",
        "span_of(ranges + done, count - done)",
        "(extent_t){0}",
        FALSE_ERROR,
    ),
    Removal(
        "rule_4_a_host_that_heeds_identify_loses_nothing",
        "host/identify.c",
        "identity->vwc = 3 << 1 | 1;",
        "",
        LOST,
    ),
    Removal(
        "rule_5_a_logged_write_may_never_have_arrived",
        "metadata/replay.c",
        "cursor.at.number < horizon",
        "true",
        FALSE_ERROR,
    ),
    Removal(
        "rule_5_a_write_before_the_horizon_cannot_be_undone",
        "metadata/replay.c",
        "cursor.at.number < horizon",
        "false",
        "an old block passed for new",
    ),
    Removal(
        "rule_5_unreadable_data_stops_recovery",
        "metadata/replay.c",
        "if (outcome == BLOCK_SSD_ERROR) return false;",
        "",
        "went past an I/O error",
    ),
    Removal(
        "rule_5_an_unreadable_log_stops_recovery",
        "metadata/replay.c",
        "if (outcome == BLOCK_SSD_ERROR) return LOG_UNREADABLE;",
        "",
        "went past an I/O error",
    ),
    Removal(
        "rule_6_a_failed_write_is_retried",
        "ssd/retries.c",
        "!final && may_retry(tag)",
        "false",
        "failed with status 0x280",
    ),
    Removal(
        "rule_6_a_write_that_keeps_failing_fails_flush",
        "ssd/retries.c",
        "if (!reading) engine_freeze();",
        "",
        "no command completed",
    ),
    Removal(
        "rule_7_a_node_changes_slot_after_a_checkpoint",
        "metadata/checkpoint.c",
        "REG(keys) = MASK(KEYS__NEW_EPOCH);",
        "",
        "checkpoint overwritten",
    ),
    Removal(
        "rule_7_a_trimmed_leaf_keeps_its_slot",
        "metadata/tree.c",
        "(entry.flags & ENTRY_SLOT) | content",
        "content",
        "checkpoint overwritten",
    ),
    Removal(
        "rule_7_a_trimmed_inner_node_is_checkpointed",
        "volume/trim.c",
        "needs_checkpoint && !checkpoint(false)",
        "false",
        "checkpoint overwritten",
    ),
    Removal(
        "rule_8_a_checkpoint_covers_and_flushes_every_write",
        "metadata/checkpoint.c",
        "if (!engine_await(EVENT(WRITES_DRAINED))) return false;",
        "",
        LOST,
    ),
    Removal(
        "rule_8_a_checkpoint_covers_and_flushes_every_write",
        "metadata/checkpoint.c",
        "if (!ssd_flush()) return false;",
        "",
        FALSE_ERROR,
    ),
    Removal(
        "rule_8_a_damaged_superblock_is_repaired_first",
        "volume/open.c",
        "opened->repaired && !store_superblock(&next, stale)",
        "false",
        "unlock refused",
    ),
    Removal(
        "rule_9_a_reset_keeps_the_key_and_drains_the_writes",
        "host/controller.c",
        "volume_drain(false);",
        "",
        LOST,
    ),
    Removal(
        "rule_9_a_replay_that_falls_short_locks_the_card",
        "metadata/replay.c",
        "cursor.at.number == head->number && same_words(cursor.at.chain, head->chain, 4)",
        "true",
        LOST,
    ),
    Removal(
        "rule_10_an_older_drive_is_refused",
        "parse/superblock.c",
        "superblock->checkpoint < anchor->checkpoint",
        "false",
        "a stale drive got status 0x0",
    ),
    Removal(
        "rule_10_a_fork_is_refused_however_far_it_has_counted",
        "parse/superblock.c",
        "!same_words(superblock->unlock_id, anchor->unlock_id, 4)",
        "false",
        "a stale drive got status 0x0",
    ),
    Removal(
        "rule_10_a_cut_before_the_anchor_is_saved_is_no_rollback",
        "parse/superblock.c",
        "started_from(superblock, anchor)",
        "false",
        "unlock refused",
    ),
    Removal(
        "rule_11_no_command_passes_through",
        "host/vendor.c",
        "return STATUS_INVALID_OPCODE;",
        "ssd_execute(QUEUE_ADMIN, (nvme_command_t*)command, after(SECONDS(1))); return STATUS_OK;",
        "reached the SSD",
    ),
]

# Each of these is an expression, so that one build can hold them all and choose when it starts.
RTL = [
    Removal(
        "rule_1_a_new_unlock_never_repeats_a_nonce",
        "crypto/ds_keys.sv",
        "nonce_o + 1'b1",
        "nonce_o",
        "nonce used twice",
    ),
    Removal(
        "rule_2_no_byte_of_a_changed_block_is_released",
        "crypto/open/ds_release_gate.sv",
        "!authentic_q",
        "!authentic_q && plan_i.to != ToHost",
        "unverified bytes",
    ),
    Removal(
        "rule_3_a_write_is_logged_before_it_overwrites",
        "write/ds_write_issue.sv",
        "issued_q != committed_i",
        "issued_q != sealed_i",
        "stored_only_if_committed",  # The assertion stops it before the scenario can.
    ),
    Removal(
        "rule_3_a_log_block_waits_for_those_before_it",
        "meta/log/ds_log_tracker.sv",
        "durable_q[committed_q[Bits-1:0]]",
        "durable_q != '0",
        FALSE_ERROR,
        after="if (",
    ),
    Removal(
        "rule_4_two_writes_of_a_block_reach_the_ssd_in_order",
        "write/ds_write_issue.sv",
        "distance != '0 && distance <= unretired_q",
        "1'b0",
        LOST,
    ),
    Removal(
        "rule_5_a_flush_does_not_cover_writes_that_end_after_it_is_sent",
        "meta/log/ds_flusher.sv",
        "sent_horizon_q",
        "stored_sequence_i",
        FALSE_ERROR,
        after="horizon_o <= ",
    ),
    Removal(
        "rule_5_a_torn_block_does_not_hide_a_flushed_write",
        "meta/log/ds_log.sv",
        "control_i.may_tear",
        "1'b0",
        LOST,
    ),
    Removal(
        "rule_6_a_write_that_keeps_failing_fails_flush",
        "write/ds_sync_rows.sv",
        "flush_rsp_i.failed ? StatusWriteFault : StatusOk",
        "StatusOk",
        "bench.flush() is 0",
    ),
    Removal(
        "rule_7_a_node_changes_slot_after_a_checkpoint",
        "meta/tree/ds_node_cleaner.sv",
        "since_epoch_q[95:48] == '0",
        "1'b1",
        "checkpoint overwritten",
    ),
    Removal(
        "rule_12_a_full_write_buffer_does_not_hold_up_the_nodes_that_drain_it",
        "meta/tree/ds_walker.sv",
        "free_cleans_i > 5'(5 - n)",
        "free_cleans_i > 5'(5 - n) && !u_engine.u_writes.u_ring.starved",
        "no command completed",
    ),
]

# The same for the protections of secure memory.
FIRMWARE += [
    Removal(
        "the_dram_sees_no_plaintext_and_no_repeats_and_lock_forgets_the_window",
        "volume/open.c",
        "!memory_key_make()",
        "false",
        "bursts.emplace",
    ),
]
RTL += [
    Removal(
        "the_dram_sees_no_plaintext_and_no_repeats_and_lock_forgets_the_window",
        "secure_memory/ds_page_mover.sv",
        "nonce_q + 1'b1",
        "nonce_q",
        "bursts.emplace",
    ),
    Removal(
        "a_changed_moved_or_replayed_page_reads_as_ones",
        "secure_memory/ds_page_mover.sv",
        "tag_i == '0",
        "tag_i == '0 || !move_o.is_leaf",
        "== ones()",
    ),
    Removal(
        "a_loaded_page_outlives_its_block_and_is_then_stored_for_real",
        "write/ds_store_stage.sv",
        "difference_q ^ probe_rsp_i.entry",
        "entry_t'(0)",
        "unchanged_blocks",
    ),
]
