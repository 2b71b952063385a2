#include "ssd/identity.h"

#include "ssd/queues.h"

__attribute__((section(".noinit"))) static uint32_t kept_controller[KEPT_CONTROLLER_BYTES / 4],
    kept_namespace[KEPT_NAMESPACE_BYTES / 4];
static bool has_controller, has_namespace;

void identity_keep(uint32_t cns) {
  if (cns == NVME_CNS_CONTROLLER) {
    copy_words(kept_controller, SSD_DATA_PAGE, COUNT_OF(kept_controller));
    has_controller = true;
    has_namespace = false;
  } else if (cns == NVME_CNS_NAMESPACE) {
    copy_words(kept_namespace, SSD_DATA_PAGE, COUNT_OF(kept_namespace));
    has_namespace = true;
  }
}

const uint8_t* identity_get(uint32_t cns) {
  if (cns == NVME_CNS_CONTROLLER) return has_controller ? (const uint8_t*)kept_controller : NULL;
  return has_namespace ? (const uint8_t*)kept_namespace : NULL;
}
