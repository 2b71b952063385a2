-- Wireshark dissector for D-Shield's captures: PCIe packets, and the NVMe that they carry.
--
-- On PCIe an NVMe command is only a read of memory, so this learns where the queues are, and ties
-- each DMA to the command whose buffers hold it. The first pass over a file does that, and leaves
-- findings for each packet, which every pass then shows. It runs on Lua 5.2, so it uses no bit
-- operators.

local PAGE, COMMAND_BYTES, COMPLETION_BYTES = 4096, 64, 16
local LARGEST_PAYLOAD, BUFFERS_IN_A_PAGE = 32 * 1024 * 1024, 64
local BAR_ALIGNMENT, DOORBELLS, INTERRUPT_MEGABYTE = 0x4000, 0x1000, 0xFEE
local CC, AQA, ASQ, ACQ, REGISTERS_END = 0x14, 0x24, 0x28, 0x30, 0x38
local MEMORY, COMPLETION, INBOUND = 0x00, 0x0A, 1
local FIRST_VENDOR_OPCODE = 0xC0
local PREVIEW = 32

local IO = { [0] = "flush", [1] = "write", [2] = "read", [8] = "write-zeroes", [9] = "trim" }
local ADMIN = {
  [0x00] = "delete-sq", [0x01] = "create-sq", [0x02] = "get-log-page", [0x04] = "delete-cq",
  [0x05] = "create-cq", [0x06] = "identify", [0x08] = "abort", [0x09] = "set-features",
  [0x0A] = "get-features", [0x0C] = "async-event",
}
local REGISTERS = {
  [0x00] = "CAP", [0x08] = "VS", [0x0C] = "INTMS", [0x10] = "INTMC", [CC] = "CC", [0x1C] = "CSTS",
  [AQA] = "AQA", [ASQ] = "ASQ", [ASQ + 4] = "ASQ", [ACQ] = "ACQ", [ACQ + 4] = "ACQ",
}
local PACKET_TYPES = {
  [0x00] = "Memory Read", [0x20] = "Memory Read", [0x40] = "Memory Write", [0x60] = "Memory Write",
  [0x04] = "Configuration Read", [0x44] = "Configuration Write",
  [0x0A] = "Completion", [0x4A] = "Completion with Data",
}

local pcie = Proto("dshield_pcie", "PCIe Transaction Layer Packet (D-Shield)")
local tlp = {
  type = ProtoField.uint8("dshield_pcie.type", "Type", base.HEX, PACKET_TYPES),
  length = ProtoField.uint16("dshield_pcie.length", "Length in dwords", base.DEC, nil, 0x3FF),
  tag = ProtoField.uint8("dshield_pcie.tag", "Tag"),
  address = ProtoField.uint64("dshield_pcie.address", "Address", base.HEX),
  request = ProtoField.framenum("dshield_pcie.request", "Request", base.NONE, frametype.REQUEST),
  payload = ProtoField.bytes("dshield_pcie.payload", "Payload"),
}
pcie.fields = tlp
local malformed = ProtoExpert.new(
  "dshield_pcie.malformed", "The packet's size differs from what its header says",
  expert.group.MALFORMED, expert.severity.ERROR)
pcie.experts = { malformed }

local nvme = Proto("dshield", "NVMe over PCIe (D-Shield)")
local field = {
  kind = ProtoField.string("dshield.kind", "Kind"),
  name = ProtoField.string("dshield.name", "Command"),
  opcode = ProtoField.uint8("dshield.opcode", "Opcode", base.HEX),
  queue = ProtoField.uint16("dshield.queue", "Queue"),
  id = ProtoField.uint16("dshield.id", "Command identifier"),
  prp1 = ProtoField.uint64("dshield.prp1", "PRP 1", base.HEX),
  prp2 = ProtoField.uint64("dshield.prp2", "PRP 2", base.HEX),
  lba = ProtoField.uint64("dshield.lba", "First sector"),
  sectors = ProtoField.uint32("dshield.sectors", "Sectors"),
  fua = ProtoField.bool("dshield.fua", "Force Unit Access"),
  status = ProtoField.uint16("dshield.status", "Status", base.HEX),
  offset = ProtoField.uint32("dshield.offset", "Offset in the command's data"),
  data = ProtoField.bytes("dshield.data", "Data"),
  submitted = ProtoField.framenum("dshield.command_in", "Command", base.NONE, frametype.REQUEST),
  completed = ProtoField.framenum(
    "dshield.completion_in", "Completion", base.NONE, frametype.RESPONSE),
}
nvme.fields = field
local stray = ProtoExpert.new(
  "dshield.stray", "DMA that belongs to no command", expert.group.SECURITY, expert.severity.WARN)
nvme.experts = { stray }

local direction = Field.new("frame.packet_flags_direction")
local description = Field.new("frame.interface_description")
local section = Field.new("frame.section_number")

local function bits(value, lowest, count)
  return math.floor(value / 2 ^ lowest) % math.floor(2 ^ count)
end

local function ring(start, last, entry_bytes)
  return { start = start, limit = start + (last + 1) * entry_bytes }
end

-- The first pass: what is known of the link, and the findings of each packet.

local link, findings, requests

local function forget_commands()
  link.commands, link.pages = {}, {}
end

function nvme.init()
  link = { reads = {}, registers = {}, submissions = {}, completions = {} }
  link.sector_size, link.unowned = 512, "stray"
  findings, requests = {}, {}
  forget_commands()
end

-- A capture that starts after the queues were made names them in its interface's description.
local function take_note(note)
  if note:sub(1, 5) ~= "nvme " then return end
  forget_commands()
  link.sector_size = note:find(" sector=4096", 1, true) and 4096 or 512
  link.unowned = note:find(" after-gap", 1, true) and "orphan" or "stray"
  for kind, number, hex, size in note:gmatch(" ([sc])q(%d+)=0x(%x+)%+(%d+)") do
    local queues = kind == "s" and link.submissions or link.completions
    queues[tonumber(number)] = ring(tonumber(hex, 16), 0, tonumber(size))
  end
end

-- Expects DMA at `address` for the command's bytes from `offset`, or for their PRP list.
local function map(command, address, offset, is_list)
  local left = command.size - offset
  local size = math.min(is_list and 8 * math.ceil(left / PAGE) or left, PAGE - address % PAGE)
  local key = string.format("%.0f %.0f", address, offset)
  if size > 0 and not command.buffers[key] then
    local number = math.floor(address / PAGE)
    local page = link.pages[number] or {}
    link.pages[number], command.buffers[key] = page, true
    if #page == BUFFERS_IN_A_PAGE then table.remove(page, 1) end
    page[#page + 1] =
      { command = command, address = address, size = size, offset = offset, is_list = is_list }
  end
  return size
end

local function submit(queue, entry, frame)
  local opcode, cdw10 = entry(0, 1):uint(), entry(40, 4):le_uint()
  local name = (queue == 0 and ADMIN or IO)[opcode] or string.format("opcode-%02x", opcode)
  local command = {
    name = name, opcode = opcode, queue = queue, id = entry(2, 2):le_uint(), cdw10 = cdw10,
    prp1 = entry(24, 8):le_uint64():tonumber(), submitted = frame, buffers = {}, head = {},
  }
  local size = 0
  if name == "read" or name == "write" or name == "write-zeroes" then
    command.lba, command.sectors = entry(40, 8):le_uint64(), entry(48, 2):le_uint() + 1
    command.fua = bits(entry(51, 1):uint(), 6, 1) == 1
    size = name == "write-zeroes" and 0 or command.sectors * link.sector_size
  elseif name == "trim" then
    size = 16 * (bits(cdw10, 0, 8) + 1)
  elseif name == "get-log-page" then
    size = 4 * (entry(42, 4):le_uint() + 1)
  elseif name == "identify" or (opcode >= FIRST_VENDOR_OPCODE and opcode % 4 ~= 0) then
    size = PAGE
  end
  command.size = math.min(size, LARGEST_PAYLOAD)
  link.commands[queue * 0x10000 + command.id] = command
  local first = map(command, command.prp1, 0, false)
  map(command, entry(32, 8):le_uint64():tonumber(), first, command.size - first > PAGE)
  return { kind = "command", command = command }
end

local function learn(command)
  local name, number, last = command.name, bits(command.cdw10, 0, 16), bits(command.cdw10, 16, 16)
  if name == "create-sq" then
    link.submissions[number] = ring(command.prp1, last, COMMAND_BYTES)
  elseif name == "create-cq" then
    link.completions[number] = ring(command.prp1, last, COMPLETION_BYTES)
  elseif name == "delete-sq" then
    link.submissions[number] = nil
  elseif name == "delete-cq" then
    link.completions[number] = nil
  elseif name == "identify" and number % 256 == 0 then
    local format = bits(command.head[26] or 0, 0, 4)
    local shift = command.head[128 + 4 * format + 2] or 0 -- LBADS
    if shift >= 9 and shift <= 16 then link.sector_size = math.floor(2 ^ shift) end
  end
end

local function complete(_, entry, frame)
  local key = entry(10, 2):le_uint() * 0x10000 + entry(12, 2):le_uint()
  local command, status = link.commands[key], bits(entry(14, 2):le_uint(), 1, 11)
  if command then
    link.commands[key], command.completed = nil, frame
    if command.queue == 0 and status == 0 then learn(command) end
  end
  return { kind = "completion", command = command, status = status }
end

local function walk_list(buffer, at, data)
  for index = 0, data:len() - 8, 8 do
    local offset = buffer.offset + math.floor((at + index) / 8) * PAGE
    local chains = at + index + 8 == buffer.size and buffer.command.size - offset > PAGE
    map(buffer.command, data(index, 8):le_uint64():tonumber(), offset, chains)
  end
end

-- Identify's first bytes tell the size of a sector.
local function keep_head(command, offset, data)
  for index = 0, math.min(data:len(), 192 - offset) - 1 do
    command.head[offset + index] = data(index, 1):uint()
  end
end

local function move_data(address, is_write, data)
  local page = link.pages[math.floor(address / PAGE)] or {}
  for index = #page, 1, -1 do
    local buffer = page[index]
    local command, at = buffer.command, address - buffer.address
    local is_open = link.commands[command.queue * 0x10000 + command.id] == command
    local device_writes = not buffer.is_list and bits(command.opcode, 1, 1) == 1
    if is_open and at >= 0 and at < buffer.size and is_write == device_writes then
      if not data then return { kind = "refused", command = command } end
      data = data(0, math.min(data:len(), buffer.size - at))
      if buffer.is_list then
        walk_list(buffer, at, data)
        return { kind = "prp-list", command = command }, data
      end
      if command.name == "identify" then keep_head(command, buffer.offset + at, data) end
      return { kind = "data", command = command, offset = buffer.offset + at }, data
    end
  end
end

local function write_register(address, data)
  local offset = address % BAR_ALIGNMENT
  if offset >= DOORBELLS and offset < 2 * DOORBELLS then
    local index = math.floor((offset - DOORBELLS) / 4)
    local text = index % 2 == 0 and "submission queue %d" or "completion queue %d"
    return { kind = "doorbell", text = text:format(math.floor(index / 2)) }
  end
  if offset + data:len() > REGISTERS_END then return nil end
  for index = 0, data:len() - 1 do link.registers[offset + index] = data(index, 1):uint() end
  local function value(at, size)
    local sum = 0
    for index = size - 1, 0, -1 do sum = sum * 256 + (link.registers[at + index] or 0) end
    return sum
  end
  if offset >= AQA or (offset == CC and value(CC, 1) % 2 == 0) then
    forget_commands()
    link.submissions = { [0] = ring(value(ASQ, 8), value(AQA, 2) % 4096, COMMAND_BYTES) }
    link.completions = { [0] = ring(value(ACQ, 8), value(AQA + 2, 2) % 4096, COMPLETION_BYTES) }
  end
  return { kind = "register", text = REGISTERS[offset] }
end

local function add_finding(frame, finding, bytes)
  if not finding then return end
  if bytes then finding.at, finding.size = bytes:offset(), bytes:len() end
  findings[frame] = findings[frame] or {}
  table.insert(findings[frame], finding)
end

-- `data` is nil for a read that was refused.
local function follow_dma(frame, address, is_write, data)
  local size = is_write and COMPLETION_BYTES or COMMAND_BYTES
  for queue, place in pairs(is_write and link.completions or link.submissions) do
    if address >= place.start and address < place.limit then
      for at = -address % size, (data and data:len() or 0) - size, size do
        local entry = data(at, size)
        add_finding(frame, (is_write and complete or submit)(queue, entry:tvb(), frame), entry)
      end
      return
    end
  end
  local finding, bytes = move_data(address, is_write, data)
  if finding then
    add_finding(frame, finding, bytes)
  elseif math.floor(address / 2 ^ 20) == INTERRUPT_MEGABYTE then
    add_finding(frame, { kind = "interrupt" }, data)
  else
    local kind = link.unowned .. (is_write and "-write" or "-read")
    add_finding(frame, { kind = kind, is_unowned = true }, data)
  end
end

local function follow_answer(frame, tag, payload)
  local read = link.reads[tag]
  if not read then return end
  requests[frame] = read.frame
  local address, lead = read.address, read.address % 4
  local size = payload and math.min(payload:len() - lead, read.limit - address) or 0
  read.address = address + size
  if size <= 0 or read.address >= read.limit then link.reads[tag] = nil end
  follow_dma(frame, address, false, size > 0 and payload(lead, size) or nil)
end

local function follow(frame, from_device, header, payload)
  local kind = header(0, 1):bitfield(3, 5)
  if kind == COMPLETION and not from_device then
    return follow_answer(frame, header(10, 1):uint(), payload)
  end
  local first, last = header(7, 1):bitfield(4, 4), header(7, 1):bitfield(0, 4)
  if kind ~= MEMORY or first == 0 then return end
  local start, limit = 0, 4 * ((header(2, 2):bitfield(6, 10) - 1) % 1024 + 1)
  while bits(first, start, 1) == 0 do start = start + 1 end
  for highest = 3, 0, -1 do
    if bits(last == 0 and first or last, highest, 1) == 1 then break end
    limit = limit - 1
  end
  if limit <= start then return end
  local address = header(8, header:len() - 8):uint64():tonumber()
  address = address - address % 4
  local data = payload and payload(start, limit - start)
  if data and from_device then
    follow_dma(frame, address + start, true, data)
  elseif data then
    add_finding(frame, write_register(address + start, data), data)
  elseif from_device then
    link.reads[header(6, 1):uint()] =
      { address = address + start, limit = address + limit, frame = frame }
  end
end

-- Every pass: the tree and the Info column.

local function preview(bytes)
  return (bytes:raw():sub(1, PREVIEW):gsub("[^ -~]", "."))
end

local function show_command(tree, command)
  tree:add(field.name, command.name)
  tree:add(field.opcode, command.opcode)
  tree:add(field.queue, command.queue)
  tree:add(field.id, command.id)
  if not command.lba then return command.name end
  tree:add(field.lba, command.lba)
  tree:add(field.sectors, command.sectors)
  tree:add(field.fua, command.fua)
  local place = string.format("lba %s+%d", tostring(command.lba), command.sectors)
  return command.name .. " " .. place .. (command.fua and " fua" or "")
end

local function show_finding(root, packet, finding)
  local kind, command = finding.kind, finding.command
  local bytes = finding.at and packet(finding.at, finding.size)
  local tree = root:add(nvme, bytes or packet())
  tree:add(field.kind, kind)
  local subject = command and show_command(tree, command) or finding.text
  local summary = kind .. (subject and ": " .. subject or "")
  if kind == "command" then
    tree:add_le(field.prp1, bytes(24, 8))
    tree:add_le(field.prp2, bytes(32, 8))
  elseif command then
    tree:add(field.submitted, command.submitted):set_generated()
  end
  if kind == "completion" then
    tree:add(field.status, bytes(14, 2), finding.status)
    summary = summary .. (finding.status == 0 and ", ok" or (", %03Xh"):format(finding.status))
  elseif command and command.completed then
    tree:add(field.completed, command.completed):set_generated()
  end
  if finding.offset then tree:add(field.offset, finding.offset) end
  if finding.is_unowned then
    if kind:sub(1, 5) == "stray" then tree:add_proto_expert_info(stray) end
    if not bytes then summary = summary .. ", denied" end
  end
  if bytes and (finding.offset or finding.is_unowned) then
    tree:add(field.data, bytes)
    summary = summary .. "  " .. preview(bytes)
  end
  tree:append_text(", " .. kind)
  return summary
end

-- Returns the header and any payload, or nothing if the packet is not of its stated size.
local function split(packet)
  if packet:len() < 12 then return end
  local size = packet(0, 1):bitfield(2, 1) == 1 and 16 or 12
  local has_data = packet(0, 1):bitfield(1, 1) == 1
  local payload_size = has_data and 4 * ((packet(2, 2):bitfield(6, 10) - 1) % 1024 + 1) or 0
  if packet:len() ~= size + payload_size then return end
  return packet(0, size), has_data and packet(size) or nil
end

local function show_packet(tree, frame, header, payload)
  local kind = header(0, 1):bitfield(3, 5)
  local summary = PACKET_TYPES[header(0, 1):uint()] or "Other packet"
  tree:add(tlp.type, header(0, 1))
  tree:add(tlp.length, header(2, 2))
  tree:add(tlp.tag, header(kind == COMPLETION and 10 or 6, 1))
  if kind == MEMORY then
    local address = header(8, header:len() - 8)
    tree:add(tlp.address, address, address:uint64())
    summary = summary .. " at 0x" .. address:uint64():tohex():gsub("^0+(.)", "%1")
  end
  if requests[frame] then tree:add(tlp.request, requests[frame]):set_generated() end
  if payload then tree:add(tlp.payload, payload) end
  return summary
end

function pcie.dissector(packet, info, root)
  local frame, flags = info.number, direction()
  local from_device = flags ~= nil and flags.value == INBOUND
  info.cols.protocol = "PCIe"
  info.cols.src = from_device and "drive" or "host"
  info.cols.dst = from_device and "host" or "drive"
  local tree = root:add(pcie, packet())
  local header, payload = split(packet)
  if not header then
    tree:add_proto_expert_info(malformed)
    info.cols.info = "Malformed packet"
    return
  end
  if not info.visited then
    local number, note = section() and section().value or 1, description()
    if note and number ~= link.section then take_note(note.value) end
    link.section = number
    follow(frame, from_device, header, payload)
  end
  local summaries = { (show_packet(tree, frame, header, payload)) }
  for index, finding in ipairs(findings[frame] or {}) do
    info.cols.protocol = "NVMe"
    summaries[index] = show_finding(root, packet, finding)
  end
  info.cols.info = table.concat(summaries, "; ")
end

DissectorTable.get("wtap_encap"):add(wtap_encaps.USER0, pcie)
