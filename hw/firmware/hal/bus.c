#include "hal/bus.h"

#include "hal/diagnostics.h"

// Twice the bridges' completion timeout.
#define ACCESS_TIME MILLISECONDS(100)

// Without a link a bridge may have no clock, and would never answer.
static bool can_answer(bus_t bus) {
  if (bus == BUS_PORT_ITSELF) {
    return (DIAG(ticking) >> LINK_SSD & 1) && !(REG(ssd) & MASK(SSD__PERST));
  }
  uint32_t link = bus == BUS_ENDPOINT ? MASK(SSD_STATUS__HOST_LINK_UP) : MASK(SSD_STATUS__LINK_UP);
  return REG(ssd_status) & link;
}

static bool await_access(bus_t bus) {
  deadline_t started = after(0);
  while (REG(bus) & MASK(BUS__BUSY)) {
    if (expired(started + ACCESS_TIME) || !can_answer(bus)) {
      // Only the endpoint's access is taken back. The root port's lasts until PERST resets it.
      REG(bus) = PUT(BUS__TARGET, BUS_ENDPOINT) | MASK(BUS__ABORT);
      return false;
    }
    if (expired(started + MICROSECONDS(3))) sleep_until(0, next_look(started));
  }
  return true;
}

static bool access(bus_t bus, uint32_t address, uint32_t direction) {
  if (!can_answer(bus)) return false;
  REG(bus_address) = address;
  REG(bus) =
      PUT(BUS__TARGET, bus == BUS_PORT_ITSELF ? BUS_ROOT_PORT : bus) | direction | MASK(BUS__GO);
  return await_access(bus) && !(REG(bus) & MASK(BUS__ERROR));
}

uint32_t bus_read(bus_t bus, uint32_t address) {
  return access(bus, address, 0) ? REG(bus_data) : BUS_NO_ANSWER;
}

bool bus_write(bus_t bus, uint32_t address, uint32_t value) {
  REG(bus_data) = value;
  return access(bus, address, MASK(BUS__WRITE));
}

uint32_t bus_link_status(bus_t bridge) {
  uint32_t link = bus_read(bridge, 0x144);
  return link == BUS_NO_ANSWER ? 0 : link;
}
