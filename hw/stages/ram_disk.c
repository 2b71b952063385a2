// Bring-up stage 1: with no SSD, the card is an NVMe RAM disk of 32 KiB, in the clear.
// Queues, completions and interrupts are the card's own. Data goes by the firmware's DMA.
#include "base/version.h"
#include "engine/engine.h"
#include "hal/background.h"
#include "hal/console.h"
#include "host/controller.h"
#include "host/dispatch.h"
#include "host/rows.h"
#include "host/transfer.h"
#include "terminal/terminal.h"

// The memory that would hold the SSD's queues.
#define DISK SHARED_RAM
enum { DISK_BLOCKS = 8 };

static void put_text(char* field, size_t size, const char* text) {
  for (size_t i = 0; i < size; i++) field[i] = *text ? *text++ : ' ';
}

// The model's name must not start as a card's does, or `dshield` would offer to keep secrets here.
static status_t identify_controller(const nvme_command_t* command) {
  nvme_controller_t* identity = transfer_blank(sizeof *identity);
  identity->vid = identity->ssvid = 0x1234;
  put_text(identity->sn, sizeof identity->sn, "");
  uint64_t serial = join_halves(REG(serial[0]), REG(serial[1]));
  for (int i = 15; i >= 0; i--, serial >>= 4) identity->sn[i] = "0123456789abcdef"[serial & 15];
  put_text(identity->mn, sizeof identity->mn, "RAM disk (D-Shield stage 1)");
  put_text(identity->fr, sizeof identity->fr, FIRMWARE_VERSION);
  // Two blocks at most.
  identity->mdts = 1;
  identity->ver = 0x10400;
  identity->sqes = 0x66;
  identity->cqes = 0x44;
  identity->nn = NSID;
  return transfer_out(command, identity, sizeof *identity, PAGE_BYTES);
}

static status_t identify(const nvme_command_t* command) {
  static const uint32_t ACTIVE = NSID;
  switch (command->cdw10 & 0xFF) {
    case NVME_CNS_CONTROLLER:
      return identify_controller(command);
    case NVME_CNS_DESCRIPTORS:
      // The list is empty, but Linux hides a namespace that refuses it.
      return transfer_out(command, transfer_page, 0, PAGE_BYTES);
    case NVME_CNS_ACTIVE_LIST:
      return transfer_out(command, &ACTIVE, command->nsid < NSID ? sizeof ACTIVE : 0, PAGE_BYTES);
    case NVME_CNS_NAMESPACE: {
      if (command->nsid != NSID) return STATUS_INVALID_NAMESPACE;
      nvme_namespace_t* identity = transfer_blank(sizeof *identity);
      identity->nsze = identity->ncap = identity->nuse = DISK_BLOCKS;
      identity->lbaf[0].lbads = 12;
      return transfer_out(command, identity, sizeof *identity, PAGE_BYTES);
    }
    default:
      return STATUS_INVALID_FIELD;
  }
}

// A buffer that starts inside a page takes three pages for two blocks, and so has a list.
static status_t write(const nvme_command_t* command, volatile uint32_t* to, uint32_t bytes) {
  uint32_t first = PAGE_BYTES - low_half(command->prp1) % PAGE_BYTES;
  if (bytes <= first + PAGE_BYTES) return transfer_in(command, to, bytes);
  if (command->prp1 % 4 || command->prp2 % 8) return STATUS_PRP_OFFSET;
  uint64_t list = command->prp2;
  status_t status = STATUS_OK;
  // The last slot of a page links to the rest.
  if (list % PAGE_BYTES == PAGE_BYTES - 8) status = transfer_read(list, &list, sizeof list);
  uint64_t pages[2] = {0};
  if (!status) status = list % 8 ? STATUS_PRP_OFFSET : transfer_read(list, pages, sizeof pages);
  if (status) return status;
  if (pages[0] % PAGE_BYTES) return STATUS_PRP_OFFSET;
  nvme_command_t rest = {.prp1 = pages[0], .prp2 = pages[1]};
  status = transfer_read(command->prp1, to, first);
  return status ? status : transfer_in(&rest, to + first / 4, bytes - first);
}

static status_t execute_io(const nvme_command_t* command) {
  if (command->opcode == NVME_FLUSH) return STATUS_OK;
  uint32_t first = command->cdw10, count = (command->cdw12 & 0xFFFF) + 1;
  if (count > 2) return STATUS_INVALID_FIELD;
  if (command->cdw11 || first > DISK_BLOCKS - count) return STATUS_OUT_OF_RANGE;
  volatile uint32_t* data = DISK + first * PAGE_WORDS;
  uint32_t bytes = count * PAGE_BYTES;
  return command->opcode == NVME_READ ? transfer_out(command, data, bytes, bytes)
                                      : write(command, data, bytes);
}

static status_t get_smart_log(const nvme_command_t* command) {
  uint32_t words = (command->cdw10 >> 16) + 1;
  if (command->cdw11 || words > PAGE_WORDS) return STATUS_INVALID_FIELD;
  return transfer_out(command, transfer_page, 0, 4 * words);
}

static void serve(request_t* request) {
  const nvme_command_t* command = &request->command;
  if (request->queue != ADMIN_QUEUE) {
    status_t status = request->failure ? execute_io(command) : STATUS_INVALID_OPCODE;
    request->failure = STATUS_OK;
    rows_complete(request, status);
  } else if (command->opcode == NVME_IDENTIFY) {
    rows_complete(request, identify(command));
  } else if (command->opcode == NVME_GET_LOG_PAGE && (uint8_t)command->cdw10 == NVME_LOG_SMART) {
    rows_complete(request, get_smart_log(command));
  } else if (command->opcode >= FIRST_VENDOR_OPCODE) {
    rows_complete(request, STATUS_INVALID_OPCODE);
  } else {
    dispatch(request);
  }
}

int main(void) {
  enum { LED_RUNNING = 1, LED_HOST = 2 };
  static const duty_t DUTIES[] = {{terminal_run, EVENT(TYPED), .timed = true},
                                  {console_send, 0, .timed = true},
                                  {rows_collect, EVENT(COMMAND), .timed = false},
                                  {0}};
  background_start(DUTIES);
  console_print("D-Shield stage 1: RAM disk of 32 KiB\n");
  fill_words(DISK, 0, DISK_BLOCKS * PAGE_WORDS);
  // The data path refuses every Read, Write and Flush as a transfer error, and rows.c hands such a
  // command over, for a closer look.
  engine_refuse(STATUS_TRANSFER_ERROR);
  for (;;) {
    if (happened(controller_news())) controller_run();
    request_t request;
    if (!happened(EVENT(HOST_STOPPED)) && rows_next(&request)) {
      serve(&request);
    } else {
      REG(leds) = LED_RUNNING | (REG(ssd_status) & MASK(SSD_STATUS__HOST_LINK_UP) ? LED_HOST : 0u);
      doze(controller_news(), after(MILLISECONDS(250)));
    }
  }
}
