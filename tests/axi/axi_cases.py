"""What cocotb runs in axi_bench.sv. The library's models check each burst that they see."""

import logging
import random
import struct
from itertools import count

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, Timer
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteRam, AxiMaster, AxiRam, AxiResp

PAGE = 4096
HIGH = 0xABCD_0000_0000
CC, CSTS, AQA, ASQ, ACQ, DOORBELLS = 0x14, 0x1C, 0x24, 0x28, 0x30, 0x1000
# Stage 1's disk is the RAM that an SSD would share with the firmware.
SHARED_RAM = 0x1000_0000


def stalling(model):
    """Makes each of a model's five channels pause at random."""
    for side, channels in ((model.write_if, ("aw", "w", "b")), (model.read_if, ("ar", "r"))):
        side.log.setLevel(logging.WARNING)
        for channel in channels:
            pauses = (random.random() < 0.3 for _ in count())
            getattr(side, f"{channel}_channel").set_pause_generator(pauses)
    return model


def ram(dut, bus):
    return AxiRam(AxiBus.from_entity(bus), dut.clk, dut.rst_n, False, size=2**48)


def master(dut, bus):
    return AxiMaster(AxiBus.from_entity(bus), dut.clk, dut.rst_n, False)


async def reset(dut):
    dut.rst_n.value = 0
    Clock(dut.clk, 4, "ns").start()
    await ClockCycles(dut.clk, 40)
    dut.rst_n.value = 1


async def until(dut, signal):
    await RisingEdge(dut.clk)
    while not signal.value:
        await RisingEdge(dut.clk)


async def offer(dut, valid, ready):
    valid.value = 1
    await until(dut, ready)
    valid.value = 0


def beats_of(data):
    return [int.from_bytes(data[at : at + 16], "little") for at in range(0, len(data), 16)]


class Queue:
    def __init__(self, host, memory, number):
        self.host, self.memory, self.number, self.used = host, memory, number, 0
        self.commands, self.completions = (HIGH + (2 * number + n) * PAGE for n in (0, 1))

    async def run(self, opcode, prp1, prp2=0, cdw10=0, cdw11=0):
        slot, self.used = self.used, self.used + 1
        fields = opcode, slot, min(self.number, 1), prp1, prp2, cdw10, cdw11
        self.memory.write(self.commands + 64 * slot, struct.pack("<BxHI16xQQII16x", *fields))
        await self.host.write_dword(DOORBELLS + 8 * self.number, self.used, size=2)
        while not (last := self.memory.read_dword(self.completions + 16 * slot + 12)):
            await Timer(1, "us")
        assert last == 1 << 16 | slot


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def the_core_is_an_nvme_disk(dut):
    host, ssd, memory = master(dut, dut.host_in), master(dut, dut.ssd_in), ram(dut, dut.host_out)
    bridge = AxiLiteRam(AxiLiteBus.from_entity(dut.host_ctl), dut.clk, dut.rst_n, False, size=2**32)
    for model in (host, ssd, memory, bridge):
        model.write_if.log.setLevel(logging.WARNING)
        model.read_if.log.setLevel(logging.WARNING)
    await reset(dut)
    admin, io = Queue(host, memory, 0), Queue(host, memory, 1)
    await host.write_dword(AQA, 0x001F_001F, size=2)
    await host.write(ASQ, struct.pack("<Q", admin.commands))
    await host.write(ACQ, struct.pack("<Q", admin.completions))
    await host.write_dword(CC, 0x0046_0001, size=2)
    while not await host.read_dword(CSTS, size=2):
        await Timer(10, "us")
    assert bridge.read_dword(0x1000_2080) == 0x0302_0100

    for model in (host, ssd, memory, bridge):
        stalling(model)
    assert await host.read_qword(ASQ) == admin.commands
    await admin.run(0x05, io.completions, cdw10=31 << 16 | 1, cdw11=3)
    await admin.run(0x01, io.commands, cdw10=31 << 16 | 1, cdw11=1 << 16 | 1)

    data, first, second = random.randbytes(PAGE), HIGH + 9 * PAGE - 20, HIGH + 20 * PAGE
    memory.write(first, data[:20])
    memory.write(second, data[20:])
    await io.run(0x01, first, second)
    assert (await ssd.read(SHARED_RAM, PAGE)).data == data

    # Bursts of every ID, which start and end inside a beat, and overlap in time.
    data = bytearray(data)
    pieces = [(256 * n + 4 * random.randrange(16), 4 * random.randrange(1, 48)) for n in range(16)]
    for at, size in pieces:
        data[at : at + size] = random.randbytes(size)
    writes = [cocotb.start_soon(ssd.write(SHARED_RAM + a, data[a : a + n])) for a, n in pieces]
    assert {(await write).resp for write in writes} == {AxiResp.OKAY}
    reads = [cocotb.start_soon(ssd.read(SHARED_RAM + at, size)) for at, size in pieces]
    assert [(await read).data for read in reads] == [data[at : at + size] for at, size in pieces]
    assert (await ssd.read(0, 64)).resp == AxiResp.SLVERR

    await io.run(0x02, first, second)
    assert memory.read(first - 4, 28) == bytes(4) + data[:20] + bytes(4)
    assert memory.read(second, PAGE) == data[20:] + bytes(20)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def blocks_go_to_and_from_the_host(dut):
    memory = stalling(ram(dut, dut.dma))
    await reset(dut)
    for number, offset in enumerate([0, 4, 1016, 2060, 4080, 4092]):
        data, first = random.randbytes(PAGE), HIGH + 4 * number * PAGE
        second = first + 2 * PAGE
        dut.block_address.value, dut.block_second_page.value = first + offset, second
        await offer(dut, dut.block_valid, dut.block_ready)
        for dut.data.value in beats_of(data):
            await offer(dut, dut.data_valid, dut.data_ready)
        await until(dut, dut.stored)
        pages = memory.read(first, PAGE) + memory.read(second, PAGE)
        assert pages == bytes(offset) + data + bytes(PAGE - offset)

        expected = beats_of(pages[offset // 16 * 16 : PAGE])
        dut.fetch_address.value, dut.fetch_beats.value = first + offset, len(expected)
        await offer(dut, dut.fetch_valid, dut.fetch_ready)
        for index, beat in enumerate(expected, 1):
            await offer(dut, dut.fetched_ready, dut.fetched_valid)
            assert (dut.fetched.value, dut.fetched_last.value) == (beat, index == len(expected))
            await ClockCycles(dut.clk, random.randrange(2))


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def pages_go_to_and_from_dram(dut):
    memory = stalling(ram(dut, dut.dram))
    await reset(dut)

    async def ask_for_a_page():
        for dut.dram_beat.value in range(PAGE // 16):
            await offer(dut, dut.dram_read_valid, dut.dram_read_ready)

    for page in (0, 0x1FFFF):
        data = random.randbytes(PAGE)
        dut.dram_page.value = page
        for beat in beats_of(data):
            await until(dut, dut.dram_room)
            dut.dram_write_data.value, dut.dram_write_valid.value = beat, 1
            await RisingEdge(dut.clk)
            dut.dram_write_valid.value = 0
        await until(dut, dut.dram_written)
        assert memory.read(page * PAGE, PAGE) == data

        cocotb.start_soon(ask_for_a_page())
        for beat in beats_of(data):
            await until(dut, dut.dram_answered)
            assert dut.dram_read_data.value == beat
