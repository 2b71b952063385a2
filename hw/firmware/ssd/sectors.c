#include "ssd/sectors.h"

#include "ssd/commands.h"
#include "ssd/control.h"
#include "ssd/queues.h"
#include "ssd/ssd.h"

#define FORMAT_TIME SECONDS(600)

status_t ssd_use_large_sectors(void) {
  if (ssd.drive.sector_shift == 0) return STATUS_OK;
  if (!ssd.drive.offers_large_sectors) return STATUS_INVALID_FIELD;
  if (ssd_poll(QUEUE_ADMIN) == SSD_PENDING) return STATUS_SSD_FAILED;
  nvme_command_t command = {
      .opcode = NVME_FORMAT, .nsid = ssd.nsid, .cdw10 = ssd.drive.large_sector_format};
  ssd_outcome_t outcome = ssd_execute(QUEUE_ADMIN, &command, after(FORMAT_TIME));
  // Even one that failed may have changed the drive. If there is no telling, it starts afresh.
  if (outcome >= SSD_PENDING || !ssd_identify_controller() || !ssd_identify_namespace() ||
      !ssd_find_headers()) {
    ssd_give_up();
    return STATUS_SSD_FAILED;
  }
  ssd_start_data_path(true);
  return outcome == SSD_DONE && ssd.drive.sector_shift == 0 ? STATUS_OK : STATUS_SSD_FAILED;
}
