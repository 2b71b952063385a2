// Which memory the table lies in: dshield.ko's loan if there is one, else the Host Memory Buffer.
//
// After a reset or shutdown the card touches neither until its owner offers it again, since the
// host may be running another kernel by then. Until that is decided the volume is parked.
#pragma once

#include "host/memory_list.h"

// The Host Memory Buffer. `returned`: the host says that it has not changed since it was last here.
void table_memory_grant(const memory_list_t* list, bool returned);
void table_memory_withdraw(void);
// NULL if there is none.
const memory_list_t* table_memory_buffer(void);

// The loan. Both may have to store the whole table first.
bool table_memory_lend(const memory_list_t* list);
void table_memory_give_back(void);
// Goes on with the memory that was set aside.
void table_memory_resume(void);

// Once the last write has reached the table, and before the host is told so.
void table_memory_stop(bool shutdown);
bool table_memory_is_parked(void);
// The volume is wanted, so what was set aside is given up.
void table_memory_stop_waiting(void);
// Moves into the Host Memory Buffer if nothing else holds the table.
void table_memory_run(void);
