#include "ssd/pcie.h"

#include "base/words.h"
#include "hal/bus.h"

#define BAR_ADDRESS 0x80000000u
#define WINDOW_BYTES 0x100000u
#define NVME_CLASS 0x010802u

// Functions, as offsets in the root port's ECAM.
enum { PORT = 0, DEVICE = 1 << 20 };

enum {
  CONFIG_ID = 0x00,
  CONFIG_COMMAND = 0x04,
  CONFIG_CLASS = 0x08,
  CONFIG_BAR0 = 0x10,
  CONFIG_BAR1 = 0x14,
  CONFIG_BUS_NUMBERS = 0x18,
  CONFIG_MEMORY_WINDOW = 0x20,
  CONFIG_PREFETCH_WINDOW = 0x24,
  CONFIG_CAPABILITIES = 0x34,
  BRIDGE_CONTROL = 0x148,
  BRIDGE_WINDOW_HIGH = 0x208,
  BRIDGE_WINDOW_LOW = 0x20C,

  COMMAND_MEMORY_AND_MASTER = 0x006,
  COMMAND_NO_INTX = 0x400,
  BAR_IO = 1,
  BAR_64_BIT = 4,
  BAR_FLAGS = 15,
  BRIDGE_ENABLE = 1,
  EMPTY_WINDOW = 0xFFF0,

  CAPABILITY_EXPRESS = 0x10,
  EXPRESS_DEVICE_CAPABILITIES = 4,
  EXPRESS_DEVICE_CONTROL = 8,
  EXPRESS_LINK_CONTROL = 0x10,
  EXPRESS_LINK_CONTROL_2 = 0x30,
  RETRAIN_LINK = 1 << 5,
  PAYLOAD_256 = 1 << 5,
  READ_REQUEST_512 = 2 << 12,
};

static uint32_t speed_limit;

static uint32_t read(uint32_t address) { return bus_read(BUS_ROOT_PORT, address); }
static bool write(uint32_t address, uint32_t value) {
  return bus_write(BUS_ROOT_PORT, address, value);
}

static bool write_checked(uint32_t address, uint32_t value, uint32_t mask) {
  if (!write(address, value)) return false;
  uint32_t kept = read(address);
  return kept != BUS_NO_ANSWER && (kept & mask) == (value & mask);
}

bool pcie_find_device(void) {
  enum { BUSES_0_1_1 = 0x010100, NOT_READY_YET = 0x0001 };
  if (!write(PORT + CONFIG_BUS_NUMBERS, BUSES_0_1_1)) return false;
  uint32_t vendor = read(DEVICE + CONFIG_ID) & 0xFFFF;
  return vendor != 0 && vendor != NOT_READY_YET && vendor != 0xFFFF;
}

// The address of a function's PCI Express capability, or 0.
static uint32_t find_express(uint32_t function) {
  enum { FIRST = 0x40, MOST = 48 };
  bus_t bus = function == PORT ? BUS_PORT_ITSELF : BUS_ROOT_PORT;
  uint32_t offset = bus_read(bus, function + CONFIG_CAPABILITIES) & 0xFC;
  for (int seen = 0; seen < MOST && offset >= FIRST; seen++) {
    uint32_t header = bus_read(bus, function + offset);
    if (header == 0 || header == BUS_NO_ANSWER) break;
    if ((header & 0xFF) == CAPABILITY_EXPRESS) return function + offset;
    offset = header >> 8 & 0xFC;
  }
  return 0;
}

// Also turns relaxed ordering off, so that a completion entry cannot overtake its data.
static bool agree_on_payload(void) {
  uint32_t port = find_express(PORT), device = find_express(DEVICE);
  if (!port || !device) return true;
  bool large = (read(port + EXPRESS_DEVICE_CAPABILITIES) & 7) &&
               (read(device + EXPRESS_DEVICE_CAPABILITIES) & 7);
  uint32_t control = READ_REQUEST_512 | (large ? PAYLOAD_256 : 0);
  return write(port + EXPRESS_DEVICE_CONTROL, control) &&
         write(device + EXPRESS_DEVICE_CONTROL, control);
}

static bool map_bar(uint32_t* bar_bytes) {
  if (!write(DEVICE + CONFIG_BAR0, 0xFFFFFFFF)) return false;
  uint32_t bar = read(DEVICE + CONFIG_BAR0);
  uint32_t bytes = -(bar & ~(uint32_t)BAR_FLAGS);
  if ((bar & BAR_IO) || bytes == 0) return false;
  *bar_bytes = min_u32(bytes, WINDOW_BYTES);
  return write_checked(DEVICE + CONFIG_BAR0, BAR_ADDRESS, ~(uint32_t)BAR_FLAGS) &&
         (!(bar & BAR_64_BIT) || write(DEVICE + CONFIG_BAR1, 0)) &&
         write(PORT + CONFIG_MEMORY_WINDOW, BAR_ADDRESS | BAR_ADDRESS >> 16) &&
         write(PORT + CONFIG_PREFETCH_WINDOW, EMPTY_WINDOW) && write(BRIDGE_WINDOW_HIGH, 0) &&
         write(BRIDGE_WINDOW_LOW, BAR_ADDRESS);
}

ssd_step_t pcie_configure(uint32_t* bar_bytes) {
  if (read(DEVICE + CONFIG_CLASS) >> 8 != NVME_CLASS) return STEP_CONFIGURATION;
  if (!agree_on_payload()) return STEP_CONFIGURATION;
  if (!map_bar(bar_bytes)) return STEP_BAR;
  uint32_t command = COMMAND_MEMORY_AND_MASTER | COMMAND_NO_INTX;
  bool enabled = write_checked(PORT + CONFIG_COMMAND, command, COMMAND_MEMORY_AND_MASTER) &&
                 write_checked(DEVICE + CONFIG_COMMAND, command, COMMAND_MEMORY_AND_MASTER) &&
                 write_checked(BRIDGE_CONTROL, BRIDGE_ENABLE, BRIDGE_ENABLE);
  return enabled ? STEP_NONE : STEP_CONFIGURATION;
}

// Sets some bits of a control register, and leaves the status register beside it alone.
static void change_port_control(uint32_t address, uint32_t mask, uint32_t value) {
  uint32_t old = bus_read(BUS_PORT_ITSELF, address);
  if (old != BUS_NO_ANSWER) bus_write(BUS_PORT_ITSELF, address, (old & 0xFFFF & ~mask) | value);
}

void pcie_apply_speed_limit(void) {
  enum { TARGET_SPEED = 0xF };
  uint32_t port = speed_limit ? find_express(PORT) : 0;
  if (!port) return;
  change_port_control(port + EXPRESS_LINK_CONTROL_2, TARGET_SPEED, speed_limit);
  // A link that is down takes the target with its next try.
  if (ssd_link_is_up()) change_port_control(port + EXPRESS_LINK_CONTROL, 0, RETRAIN_LINK);
}

void pcie_limit_speed(uint32_t generation) {
  speed_limit = generation;
  pcie_apply_speed_limit();
}
