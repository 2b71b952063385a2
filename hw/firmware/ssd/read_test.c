#include "ssd/read_test.h"

#include "ssd/queues.h"
#include "ssd/ssd.h"

static bool read_onto(uint32_t background, uint64_t block, uint32_t patience, uint32_t* digest) {
  const uint32_t odd = 0x01000193;
  uint64_t sector = block << ssd.drive.sector_shift;
  nvme_command_t command = {
      .opcode = NVME_READ,
      .nsid = ssd.nsid,
      .prp1 = SSD_DATA_ADDRESS,
      .cdw10 = low_half(sector),
      .cdw11 = high_half(sector),
      .cdw12 = (1u << ssd.drive.sector_shift) - 1,
  };
  fill_words(SSD_DATA_PAGE, background, PAGE_WORDS);
  if (ssd_execute(QUEUE_FIRMWARE, &command, after(patience)) != SSD_DONE) return false;
  uint32_t mixed = 0;
  for (size_t i = 0; i < PAGE_WORDS; i++) mixed = (mixed ^ mixed >> 16 ^ SSD_DATA_PAGE[i]) * odd;
  *digest = mixed;
  return true;
}

// Onto zeros and onto ones, so that a byte that never arrives shows too.
read_outcome_t ssd_test_block(uint64_t block, uint32_t patience) {
  uint32_t first, second;
  if (!read_onto(0, block, patience, &first) || !read_onto(~0u, block, patience, &second)) {
    return READ_FAILS;
  }
  return first == second ? READ_GOOD : READ_DIFFERS;
}
