// RULE 16: a passing fault must not become a lasting loss. So before the card acts on a block that
// it cannot read, it tries again, and makes sure that the SSD can read others.
#pragma once

#include "engine/engine.h"

enum { DOUBT_ATTEMPTS = 3 };

typedef enum { FOUND_GOOD, FOUND_NOT_AUTHENTIC, FOUND_UNREADABLE, FOUND_NO_DRIVE } finding_t;

void doubt_pause(uint32_t attempt);
// Whether any superblock can be read, and is authentic.
bool doubt_drive_works(void);
// Counts a block of the drive that is about to be given up, once however many records name it.
// False if so many are that the drive is to blame.
bool doubt_allows_loss(uint32_t address);
void doubt_forget_losses(void);

// As engine_open() and engine_check().
finding_t doubt_open(block_t block);
finding_t doubt_check(block_t block, const entry_t* entry);
