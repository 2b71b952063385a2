#include "host/error_log.h"

#include "base/block_set.h"
#include "hal/console.h"
#include "host/transfer.h"

typedef struct {
  uint64_t count;
  uint16_t queue, command_id, status, parameter;
  uint64_t block;
  uint32_t nsid;
  uint32_t rsvd28;
} logged_error_t;
enum { ERROR_ENTRY_BYTES = 64 };

static logged_error_t errors[ERROR_LOG_ENTRIES];
static uint64_t error_count;
static block_set_t bad_blocks;

static void print_error(status_t status, uint32_t block) {
  // A flood of errors must leave room for what else the console has to say.
  static uint32_t last_time;
  static status_t last_status;
  if (status == last_status && REG(now) - last_time < SECONDS(1)) return;
  last_status = status;
  last_time = REG(now);
  console_print("error ");
  console_print_hex(status & STATUS_CODE_MASK, 3);
  console_print("h at block ");
  console_print_hex(block, 8);
  console_print("h\n");
}

void error_log_add(const request_t* request, status_t status) {
  const nvme_command_t* command = &request->command;
  status_t code = status | STATUS_DNR;
  bool names_block =
      request->queue != ADMIN_QUEUE && command->opcode != NVME_FLUSH && command->opcode != NVME_DSM;
  bool found_block =
      request->failure && (code == STATUS_BLOCK_NOT_AUTHENTIC || code == STATUS_READ_ERROR);
  uint64_t block = names_block ? join_halves(command->cdw10, command->cdw11) : 0;
  if (found_block) {
    block = request->bad_block;
    block_set_add(&bad_blocks, request->bad_block);
  }

  logged_error_t* error = &errors[low_half(error_count) % ERROR_LOG_ENTRIES];
  error->count = ++error_count;
  error->queue = (uint16_t)request->queue;
  error->command_id = command->id;
  error->status = (uint16_t)(status << 1);
  error->parameter = 0xFFFF;
  error->block = block;
  error->nsid = command->nsid;
  if (code == STATUS_BLOCK_NOT_AUTHENTIC) REG(shown_bad_block) = request->bad_block;
  if (found_block || code == STATUS_WRITE_FAULT) print_error(status, low_half(block));
}

uint64_t error_log_count(void) { return error_count; }

uint32_t error_log_bad_blocks(void) { return bad_blocks.count; }

void error_log_forget_bad_blocks(void) { bad_blocks.count = 0; }

uint32_t error_log_build(void) {
  uint8_t* entry = transfer_blank(ERROR_LOG_ENTRIES * ERROR_ENTRY_BYTES);
  for (uint32_t age = 1; age <= ERROR_LOG_ENTRIES; age++, entry += ERROR_ENTRY_BYTES) {
    copy_words(entry, &errors[(low_half(error_count) - age) % ERROR_LOG_ENTRIES],
               WORDS_OF(errors[0]));
  }
  return ERROR_LOG_ENTRIES * ERROR_ENTRY_BYTES;
}
