#include "pcie/function.h"

namespace ds {

Function::Function(const FunctionLayout& layout) : layout_(layout) { reset(); }

void Function::reset() {
  define_header();
  define_capabilities();
  table_.assign(size_t{4} * layout_.vectors, 0);
  for (size_t control = 3; control < table_.size(); control += 4) table_[control] = 1;
  pending_ = 0;
}

void Function::show_link(u32 generation, u32 lanes) {
  link_status_ = lanes << 4 | generation;
  store<u16>(config_, layout_.express_offset + pci::kLinkControl + 2, link_status_);
}

u32 Function::target_generation() const {
  return std::clamp(read(layout_.express_offset + pci::kLinkControl2) & 0xF, 1U, 3U);
}

void Function::define(u32 offset, u32 value, u32 writable) {
  store(config_, offset, value);
  store(writable_, offset, writable);
}

void Function::define_header() {
  constexpr u32 kHasCapabilities = 1 << 20;
  constexpr u32 kBar64 = 4, kPrefetchable = 8;
  const u32 identity = u32{layout_.device} << 16 | layout_.vendor;
  define(0x00, identity);
  define(pci::kCommand, kHasCapabilities, 0x0546);
  define(0x08, layout_.class_code << 8 | 1);
  define(0x0C, layout_.root_port ? 0x10000 : 0, 0xFF);
  define(pci::kCapabilities, kPowerOffset);
  define(0x3C, 0, 0xFF);
  if (layout_.root_port) {
    define(pci::kBusNumbers, 0, 0xFFFFFF);
    define(pci::kMemoryWindow, 0, 0xFFF0FFF0);
    define(pci::kPrefetchWindow, 0x00010001, 0xFFF0FFF0);
    define(pci::kPrefetchWindow + 4, 0, ~0U);
    define(pci::kPrefetchWindow + 8, 0, ~0U);
    return;
  }
  define(0x2C, identity);
  for (u32 bar = 0; bar < 6; bar += 2) {
    if (layout_.bar_sizes[bar] == 0) continue;
    const u32 kind = kBar64 | ((layout_.prefetchable_bars >> bar & 1) != 0 ? kPrefetchable : 0);
    define(pci::kBar0 + 4 * bar, kind, ~static_cast<u32>(layout_.bar_sizes[bar] - 1));
    define(pci::kBar0 + 4 * bar + 4, 0, ~0U);
  }
}

void Function::define_capabilities() {
  constexpr u32 kGen3x4 = 0x43;
  constexpr u32 kFlrCapable = 1 << 28;
  const u32 express = layout_.express_offset;
  define(kPowerOffset,
         3 << 16 | (layout_.vectors > 0 ? kMsixOffset : express) << 8 | pci::kPowerId);
  define(kPowerOffset + 4, 0x8, 0x3);
  if (layout_.vectors > 0) {
    define(kMsixOffset, (layout_.vectors - 1U) << 16 | express << 8 | pci::kMsixId, 0xC0000000);
    define(kMsixOffset + 4, layout_.msix_table | layout_.msix_bar);
    define(kMsixOffset + 8, layout_.msix_pending | layout_.msix_bar);
  }
  define(express, (layout_.root_port ? 0x42 : 0x02) << 16 | pci::kExpressId);
  define(express + 0x04, (layout_.root_port ? 0 : kFlrCapable) | 0x8001);  // payloads to 256 B
  define(express + pci::kDeviceControl, pci::kReadRequest512 | 0x810, 0x78FF);
  define(express + 0x0C, kGen3x4);
  define(express + pci::kLinkControl, link_status_ << 16, 0xC3);
  define(express + 0x24, 0x13);  // completion timeout ranges A and B, and disable
  define(express + pci::kDeviceControl2, 0, 0x1F);
  define(express + 0x2C, 0xE);
  define(express + pci::kLinkControl2, 0x3, 0xF);
}

u32 Function::read(u64 offset, u64 size) const {
  u32 value = 0;
  std::memcpy(&value, &config_.at(offset), size);
  return value;
}

void Function::write(u64 offset, ByteView bytes) {
  for (const u8 byte : bytes) {
    const u8 mask = writable_.at(offset);
    config_[offset] = (config_[offset] & ~mask) | (byte & mask);
    const bool controls_link = offset == layout_.express_offset + pci::kLinkControl;
    if (controls_link && (byte & pci::kRetrainLink) != 0 && on_retrain) on_retrain();
    ++offset;
  }
}

Packet Function::serve(const Packet& request) {
  if (request.kind == Packet::kConfigRead) {
    return request.reply(ByteView(config_).subspan(request.address, request.length));
  }
  write(request.address, request.payload());
  return request.reply({});
}

bool Function::starts_flr(const Packet& request) const {
  const u64 index = layout_.express_offset + pci::kDeviceControl + 1 - request.address;
  return request.kind == Packet::kConfigWrite && index < request.length &&
         (request.data[index] & (pci::kStartFlr >> 8)) != 0;
}

u64 Function::max_payload() const {
  const u32 control = read(layout_.express_offset + pci::kDeviceControl);
  return std::min(kMaxPayload, u64{128} << (control >> 5 & 7));
}

u64 Function::max_read_request() const {
  return u64{128} << (read(layout_.express_offset + pci::kDeviceControl) >> 12 & 7);
}

Time Function::completion_timeout() const {
  constexpr u32 kDisabled = 0x10;
  const u32 control = read(layout_.express_offset + pci::kDeviceControl2);
  if ((control & kDisabled) != 0) return kNever / 2;
  switch (control & 0xF) {
    case 1:
      return 100 * kMicrosecond;
    case 2:
      return 10 * kMillisecond;
    case 5:
      return 55 * kMillisecond;
    case 6:
      return 210 * kMillisecond;
    default:
      return 50 * kMillisecond;
  }
}

std::optional<BarAddress> Function::decode(u64 address) const {
  if (!command_has(pci::kMemoryEnable)) return std::nullopt;
  for (unsigned bar = 0; bar < 6; bar += 2) {
    const u64 offset = address - (load<u64>(config_, pci::kBar0 + 4 * bar) & ~u64{0xF});
    if (offset < layout_.bar_sizes[bar]) return BarAddress{bar, offset};
  }
  return std::nullopt;
}

bool Function::forwards(u64 address) const {
  const auto within = [address](u64 window, u64 base_high, u64 limit_high) {
    return address >= (base_high << 32 | (window & 0xFFF0) << 16) &&
           address <= (limit_high << 32 | window | 0xFFFFF);
  };
  return command_has(pci::kMemoryEnable) &&
         (within(read(pci::kMemoryWindow), 0, 0) ||
          within(read(pci::kPrefetchWindow), read(pci::kPrefetchWindow + 4),
                 read(pci::kPrefetchWindow + 8)));
}

bool Function::msix_enabled() const { return (read(kMsixOffset + 2, 2) & pci::kMsixEnable) != 0; }

bool Function::in_msix_table(BarAddress where) const {
  return where.bar == layout_.msix_bar && where.offset >= layout_.msix_table &&
         where.offset < layout_.msix_pending + 8;
}

u32 Function::read_msix(u64 offset) const {
  const u64 index = (offset - layout_.msix_table) / 4;
  if (index < table_.size()) return table_[index];
  return offset == layout_.msix_pending ? pending_ : 0;
}

void Function::write_msix(u64 offset, u32 value) {
  const u64 index = (offset - layout_.msix_table) / 4;
  if (index < table_.size()) table_[index] = value;
}

void Function::raise(unsigned vector) {
  if (msix_enabled() && vector < layout_.vectors) pending_ |= 1U << vector;
}

std::optional<Packet> Function::take_interrupt() {
  if (pending_ == 0 || !command_has(pci::kBusMaster)) return std::nullopt;
  if (!table_bypassed_ && (read(kMsixOffset + 2, 2) & pci::kMsixMaskAll) != 0) return std::nullopt;
  for (u32 vector = 0; vector < layout_.vectors; ++vector) {
    const u32* entry = &table_[size_t{4} * vector];
    const bool masked = !table_bypassed_ && (entry[3] & 1) != 0;
    if ((pending_ >> vector & 1) == 0 || masked) continue;
    pending_ &= ~(1U << vector);
    if (table_bypassed_) return Packet::write(pci::kInterruptAddress, bytes_of(vector));
    return Packet::write(u64{entry[1]} << 32 | entry[0], bytes_of(entry[2]));
  }
  return std::nullopt;
}

}  // namespace ds
