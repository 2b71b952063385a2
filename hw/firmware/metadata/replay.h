// Replays the log onto the tree of the last checkpoint. All I/O must be held and drained.
#pragma once

#include "metadata/log_survey.h"

// Forgets every cached node, and starts from the last checkpoint with a table of so many lines.
bool replay_restart_tree(uint32_t table_lines);
// Applies a trim or a write. `forgot_slots` is as for zeroing_apply().
bool replay_record(const record_t* record, bool* forgot_slots);
// Starts so, and applies the log. It raises `final` to the place below which every record was kept.
status_t replay(log_places_t* places, uint32_t table_lines);
