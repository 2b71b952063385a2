#include "host/dispatch.h"

#include "host/display.h"
#include "host/events.h"
#include "host/features.h"
#include "host/identify.h"
#include "host/logs.h"
#include "host/queues.h"
#include "host/rows.h"
#include "host/table_memory.h"
#include "host/transfer.h"
#include "host/vendor.h"
#include "ssd/commands.h"
#include "volume/trim.h"
#include "volume/volume.h"

// No Deallocate starts later than this, so that a slow SSD does not make a trim time out.
#define DEALLOCATE_TIME SECONDS(15)

enum { FUSED_OR_SGL = 0xC3 };

static status_t execute_admin(request_t* request) {
  const nvme_command_t* command = &request->command;
  switch (command->opcode) {
    case NVME_DELETE_SQ:
      return queues_delete_sq(command);
    case NVME_CREATE_SQ:
      return queues_create_sq(command);
    case NVME_DELETE_CQ:
      return queues_delete_cq(command);
    case NVME_CREATE_CQ:
      return queues_create_cq(command);
    case NVME_GET_LOG_PAGE:
      return logs_get_page(command);
    case NVME_IDENTIFY:
      return identify_execute(command);
    case NVME_SET_FEATURES:
      return features_set(request);
    case NVME_GET_FEATURES:
      return features_get(request);
    case NVME_ASYNC_EVENT:
      return events_take_request(request);
    case NVME_ABORT:
      // "Not aborted": what could be has been handed back already, and the rest is at the SSD.
      request->result = 1;
      return STATUS_OK;
    default:
      table_memory_stop_waiting();
      // RULE 11: the card knows a list of commands, and passes nothing on.
      return vendor_execute(command);
  }
}

static status_t trim_checked(const request_t* request, const nvme_range_t* ranges, size_t count) {
  static extent_t extents[MAX_TRIM_RANGES];
  uint32_t size = metadata.layout.data_blocks;
  for (size_t i = 0; i < count; i++) {
    if (ranges[i].start > size || ranges[i].length > size - ranges[i].start) {
      return STATUS_OUT_OF_RANGE;
    }
    extents[i] =
        (extent_t){low_half(ranges[i].start), low_half(ranges[i].start) + ranges[i].length};
  }
  return trim(extents, count, request->arrived + DEALLOCATE_TIME);
}

static status_t execute_io(const request_t* request) {
  const nvme_command_t* command = &request->command;
  bool is_move = command->opcode == VENDOR_LOAD || command->opcode == VENDOR_STORE;
  if (is_move && !volume.attached) return STATUS_NOT_READY;
  if (command->opcode != NVME_DSM && command->opcode != NVME_WRITE_ZEROES) {
    return STATUS_INVALID_OPCODE;
  }
  if (command->nsid != NSID) return STATUS_INVALID_NAMESPACE;
  if (!volume.attached) return STATUS_NOT_READY;
  if (!metadata_has_tree()) return command->opcode == NVME_DSM ? STATUS_OK : STATUS_INVALID_OPCODE;
  if (command->opcode == NVME_WRITE_ZEROES) {
    nvme_range_t range = {.length = (command->cdw12 & 0xFFFF) + 1,
                          .start = join_halves(command->cdw10, command->cdw11)};
    return trim_checked(request, &range, 1);
  }
  if (!(command->cdw11 & NVME_DSM_DEALLOCATE)) return STATUS_OK;
  uint32_t count = (command->cdw10 & 0xFF) + 1;
  status_t status = transfer_in(command, transfer_page, count * sizeof(nvme_range_t));
  return status ? status : trim_checked(request, (const nvme_range_t*)transfer_page, count);
}

static status_t explain_failure(request_t* request) {
  const nvme_command_t* command = &request->command;
  if ((command->opcode == NVME_READ || command->opcode == NVME_WRITE) &&
      transfer_is_out_of_reach(command, (command->cdw12 & 0xFFFF) + 1)) {
    return STATUS_OUT_OF_REACH;
  }
  return request->failure;
}

void dispatch(request_t* request) {
  status_t status;
  if (request->failure) {
    status = explain_failure(request);
  } else if (request->command.flags & FUSED_OR_SGL) {
    status = STATUS_INVALID_FIELD;
  } else {
    status = request->queue == ADMIN_QUEUE ? execute_admin(request) : execute_io(request);
  }
  events_follow_volume();
  // The host may look at BAR4 as soon as it has the completion.
  if (request->command.opcode >= FIRST_VENDOR_OPCODE) display_update();
  if (status != STATUS_DEFERRED && !request->answered) rows_complete(request, status);
}
