#include "ssd/commands.h"

#include "hal/background.h"
#include "ssd/bad_blocks.h"
#include "ssd/identity.h"
#include "ssd/queues.h"
#include "ssd/ssd.h"
#include "ssd/supervisor.h"

// Once the SSD is up, the supervisor ends every command well before this.
#define SUPERVISED_TIME SECONDS(600)
#define HEALTH_TIME SECONDS(2)

enum { ATTEMPTS = 4 };

static ssd_outcome_t try_once(ssd_queue_t queue, const nvme_command_t* command) {
  return ssd_execute(queue, command, after(ssd_is_up() ? SUPERVISED_TIME : ADMIN_TIME));
}

static ssd_outcome_t persist(ssd_queue_t queue, const nvme_command_t* command) {
  // Flush and Write change the medium, and are worth a retry whatever the SSD advises.
  bool insist = queue == QUEUE_FIRMWARE && command->opcode != NVME_READ;
  for (int attempt = 1;; attempt++) {
    ssd_outcome_t outcome = try_once(queue, command);
    bool again = outcome == SSD_ERROR || (outcome == SSD_FINAL_ERROR && insist);
    if (again && attempt < ATTEMPTS) continue;
    bool writes_a_block = insist && command->opcode == NVME_WRITE &&
                          (uint16_t)command->cdw12 < 1u << ssd.drive.sector_shift;
    if (again && writes_a_block) {
      uint64_t sector = join_halves(command->cdw10, command->cdw11);
      ssd_note_unwritable((uint32_t)(sector >> ssd.drive.sector_shift));
    }
    return outcome;
  }
}

static nvme_command_t transfer(uint8_t opcode, uint32_t block) {
  uint64_t sector = (uint64_t)block << ssd.drive.sector_shift;
  return (nvme_command_t){
      .opcode = opcode,
      .nsid = ssd.nsid,
      .prp1 = SSD_DATA_ADDRESS,
      .cdw10 = low_half(sector),
      .cdw11 = high_half(sector),
      .cdw12 = ((1u << ssd.drive.sector_shift) - 1),
  };
}

static bool identify(uint32_t cns, uint32_t nsid, void* start, size_t words) {
  nvme_command_t command = {
      .opcode = NVME_IDENTIFY, .nsid = nsid, .prp1 = SSD_DATA_ADDRESS, .cdw10 = cns};
  if (persist(QUEUE_ADMIN, &command) != SSD_DONE) return false;
  copy_words(start, SSD_DATA_PAGE, words);
  identity_keep(cns);
  return true;
}

bool ssd_identify_controller(void) {
  nvme_controller_t identity;
  return identify(NVME_CNS_CONTROLLER, 0, &identity, WORDS_OF(identity)) &&
         drive_parse_controller(&ssd.drive, &identity);
}

static bool use_namespace(uint32_t nsid) {
  nvme_namespace_t identity;
  ssd.nsid = nsid;
  return identify(NVME_CNS_NAMESPACE, nsid, &identity, WORDS_OF(identity)) &&
         drive_parse_namespace(&ssd.drive, &identity);
}

static bool find_namespace(void) {
  if (use_namespace(1)) return true;
  uint32_t first_active;
  return identify(NVME_CNS_ACTIVE_LIST, 0, &first_active, 1) && first_active > 1 &&
         first_active != NVME_ALL_NAMESPACES && use_namespace(first_active);
}

bool ssd_identify_namespace(void) {
  if (!find_namespace()) return false;
  if (ssd.drive.offers_large_sectors && ssd.drive.formats_all_namespaces) {
    // Another namespace is someone else's data.
    uint32_t active[2];
    ssd.drive.offers_large_sectors = identify(NVME_CNS_ACTIVE_LIST, 0, active, 2) && active[1] == 0;
  }
  return true;
}

static void note_header(uint32_t copy) {
  enum { DSHI = 0x49485344, ELD = 0x00444C45 };
  ssd.has_header[copy] = SSD_DATA_PAGE[0] == DSHI && SSD_DATA_PAGE[1] == ELD;
}

uint32_t ssd_usable_blocks(void) {
  return ssd.drive.blocks < MAX_DRIVE_BLOCKS ? low_half(ssd.drive.blocks) : MAX_DRIVE_BLOCKS;
}

static ssd_outcome_t move_header(uint8_t opcode, header_place_t place) {
  nvme_command_t command =
      transfer(opcode, header_block(place.copy, place.drive_blocks) + place.block);
  if (opcode == NVME_WRITE) command.cdw12 |= NVME_FUA;
  ssd_outcome_t outcome = persist(QUEUE_FIRMWARE, &command);
  if (outcome == SSD_DONE && place.block == 0) note_header(place.copy);
  return outcome;
}

bool ssd_find_headers(void) {
  uint32_t blocks = ssd_usable_blocks();
  for (uint32_t copy = 0; copy < COPIES; copy++) {
    // A header that cannot be read must not pass for an empty drive.
    ssd.has_header[copy] = blocks >= MIN_DRIVE_BLOCKS || (copy == 0 && blocks != 0);
    if (!ssd.has_header[copy]) continue;
    if (move_header(NVME_READ, (header_place_t){copy, 0, blocks}) >= SSD_PENDING) return false;
  }
  return true;
}

bool ssd_read_header(header_place_t place) { return move_header(NVME_READ, place) == SSD_DONE; }

bool ssd_write_header(header_place_t place) { return move_header(NVME_WRITE, place) == SSD_DONE; }

bool ssd_copy_block(uint32_t from, uint32_t to) {
  nvme_command_t read = transfer(NVME_READ, from), write = transfer(NVME_WRITE, to);
  return persist(QUEUE_FIRMWARE, &read) == SSD_DONE && persist(QUEUE_FIRMWARE, &write) == SSD_DONE;
}

bool ssd_flush(void) {
  nvme_command_t command = {.opcode = NVME_FLUSH, .nsid = ssd.nsid};
  return persist(QUEUE_FIRMWARE, &command) == SSD_DONE;
}

bool ssd_read_smart(nvme_smart_t* smart) {
  nvme_command_t command = {
      .opcode = NVME_GET_LOG_PAGE,
      .nsid = NVME_ALL_NAMESPACES,
      .prp1 = SSD_HEALTH_ADDRESS,
      .cdw10 = (WORDS_OF(*smart) - 1) << 16 | NVME_LOG_SMART,
  };
  if (ssd_is_awake() && !supervisor_is_resetting() && ssd_poll(QUEUE_ADMIN) != SSD_PENDING) {
    // A reset of the SSD would make this wait a long one.
    uint32_t before = background_suspend(SUPERVISOR_EVENTS | EVENT(TREE_FAULT));
    ssd_outcome_t outcome = SSD_ERROR;
    for (int attempt = 0; attempt < ATTEMPTS && outcome == SSD_ERROR; attempt++) {
      outcome = ssd_execute(QUEUE_ADMIN, &command, after(HEALTH_TIME));
    }
    background_resume(before);
    if (outcome != SSD_PENDING) ssd.has_health = outcome == SSD_DONE;
  }
  if (!ssd_is_up() || !ssd.has_health) return false;
  copy_words(smart, SSD_HEALTH_PAGE, WORDS_OF(*smart));
  ssd.temperature = smart->temperature[0] | (uint32_t)smart->temperature[1] << 8;
  return true;
}

static nvme_command_t deallocation(uint32_t ranges_in_data_page) {
  return (nvme_command_t){
      .opcode = NVME_DSM,
      .nsid = ssd.nsid,
      .prp1 = SSD_DATA_ADDRESS,
      .cdw10 = ranges_in_data_page - 1,
      .cdw11 = NVME_DSM_DEALLOCATE,
  };
}

void ssd_deallocate(const extent_t* ranges, size_t count, uint32_t offset) {
  // A range's length is 32 bits of sectors.
  enum { MOST_BLOCKS = 1 << 28, MOST_ENTRIES = PAGE_BYTES / sizeof(nvme_range_t) };
  uint32_t entries = 0;
  for (size_t i = 0; i < count; i++) {
    for (uint32_t first = ranges[i].first, blocks; first != ranges[i].end && entries < MOST_ENTRIES;
         first += blocks) {
      blocks = min_u32(ranges[i].end - first, MOST_BLOCKS);
      nvme_range_t range = {.length = blocks << ssd.drive.sector_shift,
                            .start = (uint64_t)(offset + first) << ssd.drive.sector_shift};
      copy_words(SSD_DATA_PAGE + entries++ * WORDS_OF(range), &range, WORDS_OF(range));
    }
  }
  nvme_command_t command = deallocation(entries);
  try_once(QUEUE_FIRMWARE, &command);
}

bool ssd_deallocate_sectors(uint64_t first, uint32_t count) {
  nvme_range_t range = {.length = count, .start = first};
  copy_words(SSD_DATA_PAGE, &range, WORDS_OF(range));
  nvme_command_t command = deallocation(1);
  return persist(QUEUE_FIRMWARE, &command) == SSD_DONE;
}

// Every page of such a write is the one page of zeros.
static void prepare_zeros(void) {
  fill_words(SSD_DATA_PAGE, 0, PAGE_WORDS);
  for (size_t page = 0; page < MAX_MERGED_BLOCKS; page++) {
    SSD_LIST_PAGE[2 * page] = SSD_DATA_ADDRESS;
    SSD_LIST_PAGE[2 * page + 1] = 0;
  }
}

bool ssd_overwrite_sectors(uint64_t first, uint32_t count) {
  const drive_t* drive = &ssd.drive;
  if (!drive->writes_zeroes) prepare_zeros();
  for (uint32_t sectors; count != 0; first += sectors, count -= sectors) {
    sectors = min_u32(count, drive->merged_blocks << drive->sector_shift);
    bool listed = sectors > 2u << drive->sector_shift;
    nvme_command_t command = {
        .opcode = drive->writes_zeroes ? NVME_WRITE_ZEROES : NVME_WRITE,
        .nsid = ssd.nsid,
        .prp1 = SSD_DATA_ADDRESS,
        .prp2 = listed ? SSD_LIST_ADDRESS : SSD_DATA_ADDRESS,
        .cdw10 = low_half(first),
        .cdw11 = high_half(first),
        .cdw12 = sectors - 1,
    };
    if (persist(QUEUE_FIRMWARE, &command) != SSD_DONE) return false;
  }
  return ssd_flush();
}
