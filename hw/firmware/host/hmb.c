#include "host/hmb.h"

#include "ds_format.h"
#include "engine/engine.h"
#include "host/table_memory.h"
#include "host/transfer.h"
#include "metadata/host_buffer.h"
#include "ssd/ssd.h"

enum { ENABLE = 1 << 0, MEMORY_RETURN = 1 << 1 };

uint32_t hmb_preferred_pages(void) {
  if (!ssd_is_up()) return HMB_CHUNKS << HMB_LARGEST_SHIFT;
  // The tree's own share of the drive is more than the lines' states take.
  uint32_t blocks = high_half(ssd.drive.blocks) ? UINT32_MAX : low_half(ssd.drive.blocks);
  uint32_t blocks_in_mib = HMB_PAGES_PER_MIB * ENTRIES_PER_NODE;
  return ((blocks - 1) / blocks_in_mib + 1) * HMB_PAGES_PER_MIB;
}

static status_t enable(const nvme_command_t* command) {
  if (table_memory_buffer()) return STATUS_SEQUENCE_ERROR;
  memory_list_t list = {.address = join_halves(command->cdw13, command->cdw14),
                        .descriptors = command->cdw15,
                        .pages = command->cdw12};
  status_t status = memory_list_check(&list);
  if (!status) table_memory_grant(&list, command->cdw11 & MEMORY_RETURN);
  return status;
}

bool hmb_feature_is_quick(const nvme_command_t* command) {
  return (command->cdw11 & ENABLE) || !engine_running() || hmb_is_lent();
}

status_t hmb_set_feature(const nvme_command_t* command) {
  if (command->cdw11 & ENABLE) return enable(command);
  table_memory_withdraw();
  return STATUS_OK;
}

status_t hmb_get_feature(request_t* request) {
  const memory_list_t* buffer = table_memory_buffer();
  request->result = buffer != NULL;
  if (request->command.prp1 == 0) return STATUS_OK;
  memory_list_t list = buffer ? *buffer : (memory_list_t){0};
  uint32_t attributes[] = {list.pages, low_half(list.address), high_half(list.address),
                           list.descriptors};
  return transfer_out(&request->command, attributes, sizeof attributes, PAGE_BYTES);
}
