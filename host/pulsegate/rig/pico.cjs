// An emulated Raspberry Pi Pico. Its USB serial port is standard input and output, and it takes
// samples and gives receipts as onboard/world.py describes. emulated.py starts it.
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");

const [folder, flashFile, settingsText, samplesFd, receiptsFd] = process.argv.slice(2);
const { Simulator, USBCDC, GPIOPinState } = require(path.join(folder, "node_modules/rp2040js"));
const facts = JSON.parse(settingsText);
const { wiring } = facts;

const CYCLE_NS = 8; // 125 MHz
const SAMPLE_NS = 4e6;
const OFF = 0x10000;
const CHANGE = 2 ** 31;
const PWM_FUNCTION = 4;
const UART_TX_INTERRUPT = 1 << 5;
const FLASH_BYTES = 2 << 20;
const ERASE_NS = 45e6; // of a sector, and then of a page: typical for the Pico's W25Q16JV
const PROGRAM_NS = 0.4e6;
const BOOT_NS = 500e6;
const AWAKE_NS = 300e6; // for which an unworn board's clock runs on after serial traffic

const flash = fs.openSync(flashFile, "r+");
let chip, clock, usb, connected, awakeUntil;
let arrived = Buffer.alloc(0);
let serialInput = Buffer.alloc(0);
let stretch = []; // words still to play, last first
let words = [OFF | 0x8000, OFF], before = words, sampledAt;
let sampling, receiptDue = true, scheduled = false;
let edges = [], sent = {}; // since the last receipt
let arriving = {}; // by bus
const totals = { resets: -1, cycles: 0, busy_cycles: 0 };

function powerOn() {
  ({ rp2040: chip, clock } = new Simulator());
  chip.logger = { debug() {}, info() {}, warn() {}, error() {} };
  chip.loadBootrom(new Uint32Array(new Uint8Array(fs.readFileSync(path.join(folder, "bootrom.bin"))).buffer));
  fs.readSync(flash, chip.flash, 0, FLASH_BYTES, 0);
  replaceFlashRoutines();
  usb = new USBCDC(chip.usbCtrl);
  connected = false;
  usb.onDeviceConnected = () => (connected = true);
  usb.onSerialData = (bytes) => {
    stayAwake();
    fs.writeSync(1, bytes);
  };
  Object.values(chip.peripherals).find((one) => "onWatchdogTrigger" in one).onWatchdogTrigger = powerOn;
  chip.gpio.forEach((pin) => pin.addListener(() => pin.functionSelect === PWM_FUNCTION || settle()));
  connectBuses();
  sampling = clock.createAlarm(nextSample);
  sampling.schedule(SAMPLE_NS);
  sampledAt = 0;
  [wiring.ecg, wiring.pulse].forEach((pin, column) =>
    Object.defineProperty(chip.adc.channelValues, pin - 26, { get: () => analogLevel(column) >> 4 }),
  );
  settle();
  awakeUntil = BOOT_NS;
  totals.resets += 1;
  chip.core.PC = 0x10000000;
}

// rp2040js has no flash chip behind its SSI, so the ROM's routines are done here.
function replaceFlashRoutines() {
  const routines = {
    IF() {}, EX() {}, FC() {}, CX() {},
    RE(start, size) {
      chip.flash.fill(0xff, start, start + size);
      save(start, size, (ERASE_NS * size) / 4096);
    },
    RP(start, source, size) {
      for (let i = 0; i < size; i++) chip.flash[start + i] &= chip.readUint8(source + i);
      save(start, size, (PROGRAM_NS * size) / 256);
    },
  };
  const rom = new Uint16Array(chip.bootrom.buffer);
  const names = Object.keys(routines);
  let stub = rom.length - 2 * names.length;
  for (let entry = rom[0x14 / 2] / 2; rom[entry]; entry += 2) {
    const number = names.indexOf(String.fromCharCode(rom[entry] & 0xff, rom[entry] >> 8));
    if (number >= 0) {
      rom.set([0xbe00 + number, 0x4770], stub); // bkpt, bx lr
      rom[entry + 1] = 2 * stub + 1;
      stub += 2;
    }
  }
  chip.onBreak = (number) => routines[names[number]](...chip.core.registers);
}

function save(start, size, nanoseconds) {
  fs.writeSync(flash, chip.flash, start, size, start);
  pass(nanoseconds, true);
}

function nextSample() {
  [before, sampledAt] = [words, clock.nanos];
  if (stretch.length) words = [stretch.pop(), stretch.pop()];
  if ((before[0] ^ words[0]) & OFF) settle();
  feedUarts();
  sampling.schedule(SAMPLE_NS);
}

// A watched program may sample at any rate, so for it the level moves to each word over one period.
function analogLevel(column) {
  const [from, to] = [before[column] % OFF, words[column] % OFF];
  return facts.watched ? from + ((to - from) * (clock.nanos - sampledAt)) / SAMPLE_NS : to;
}

// As in onboard/gpio.py: a drive beats a pull, low wins a fight, and a floating pin keeps its charge.
function settle() {
  const { Low, High, InputPullDown, InputPullUp } = GPIOPinState;
  const leadOff = [wiring.lo_plus, wiring.lo_minus].map((number) => [number, words[0] >= OFF]);
  const outside = new Map([...leadOff, ...facts.pressed, ...facts.grounded.map((number) => [number, 0])]);
  chip.gpio.forEach((pin, number) => {
    const net = new Set([number]);
    for (const one of net) for (const ends of facts.switches) if (ends.includes(one)) ends.forEach((end) => net.add(end));
    const states = [...net].flatMap((one) => [chip.gpio[one].value, outside.has(one) && (outside.get(one) ? High : Low)]);
    const strongest = [Low, High, InputPullDown, InputPullUp].find((state) => states.includes(state));
    const level = strongest === High || strongest === InputPullUp;
    if (strongest === undefined || level === pin.rawInputValue || pin.functionSelect === PWM_FUNCTION) return;
    pin.setInputValue(level);
    if (facts.watched) edges.push([totals.cycles, number, Number(level)]);
  });
}

function connectBuses() {
  const note = (bus, byte) => facts.watched && (sent[bus] ??= []).push(byte);
  arriving = {};
  chip.uart.forEach((uart, number) => {
    // rp2040js never lets the transmit interrupt be cleared, which would hang MicroPython.
    uart.checkInterrupts = () => chip.setInterrupt(uart.irq, !!(uart.interruptStatus & uart.interruptMask));
    uart.onByte = (byte) => {
      note(`uart${number}`, byte);
      uart.interruptStatus |= UART_TX_INTERRUPT;
      uart.checkInterrupts();
    };
  });
  chip.spi.forEach((spi, number) => {
    spi.onTransmit = (byte) => {
      note(`spi${number}`, byte);
      spi.completeTransmit(arriving[`spi${number}`]?.shift() ?? 0);
    };
  });
}

function feedUarts() {
  chip.uart.forEach((uart, number) => {
    const bytes = arriving[`uart${number}`] ?? [];
    while (bytes.length && !uart.rxFIFO.full) uart.feedByte(bytes.shift());
  });
}

// A pin's frequency and the fraction of the time that it is high, from its slice's registers.
function wave(pin, number) {
  const { csr, div, top, cc } = chip.pwm.channels[(number >> 1) % 8];
  if (pin.functionSelect !== PWM_FUNCTION || !(csr & 1)) return [];
  const duty = Math.min(1, (number % 2 ? cc >>> 16 : cc & 0xffff) / (top + 1));
  const isInverted = csr & (4 << number % 2);
  return [[number, [(16 * chip.clkSys) / div / (top + 1) / (csr & 2 ? 2 : 1), isInverted ? 1 - duty : duty]]];
}

function sendReceipt() {
  const receipt = {
    ...totals,
    high: chip.gpio.flatMap((pin, number) => (pin.rawInputValue ? [number] : [])),
    pwm: chip.gpio.flatMap(wave),
    edges: edges.map(([cycles, ...edge]) => [((totals.cycles - cycles) * CYCLE_NS) / 1000, ...edge]),
    sent: Object.fromEntries(Object.entries(sent).map(([bus, bytes]) => [bus, Buffer.from(bytes).toString("hex")])),
  };
  fs.writeSync(Number(receiptsFd), JSON.stringify(receipt) + "\n");
  [edges, sent, receiptDue] = [[], {}, false];
}

function pass(nanoseconds, busy) {
  totals.cycles += nanoseconds / CYCLE_NS;
  if (busy) totals.busy_cycles += nanoseconds / CYCLE_NS;
  clock.tick(nanoseconds);
}

function stayAwake() {
  awakeUntil = Math.max(awakeUntil, clock.nanos + AWAKE_NS);
}

// Without samples the clock stops: at once if the board is worn or watched, and else when it has gone quiet.
function hasWork() {
  if (stretch.length || clock.nanos < BOOT_NS) return true;
  if (words[0] < OFF || facts.watched) return false;
  return !chip.core.waiting || clock.nanos < awakeUntil;
}

function run() {
  scheduled = false;
  while (connected && serialInput.length && !usb.txFIFO.full) {
    usb.sendSerialByte(serialInput[0]);
    serialInput = serialInput.subarray(1);
    stayAwake();
  }
  for (let i = 0; i < 50_000 && hasWork(); i++) {
    if (chip.core.waiting) pass(clock.nanosToNextAlarm, false);
    else pass(chip.core.executeInstruction() * CYCLE_NS, true);
  }
  if (receiptDue && !stretch.length && clock.nanos >= BOOT_NS) sendReceipt();
  if (hasWork()) wake();
}

function wake() {
  if (!scheduled) setImmediate(run);
  scheduled = true;
}

process.stdin.on("data", (bytes) => {
  serialInput = Buffer.concat([serialInput, bytes]);
  wake();
});
new net.Socket({ fd: Number(samplesFd), writable: false })
  .on("end", () => process.exit())
  .on("data", (bytes) => {
    arrived = Buffer.concat([arrived, bytes]);
    const count = arrived.length >= 4 ? arrived.readUInt32LE(0) : 0;
    if (arrived.length < 4 + (count >= CHANGE ? count - CHANGE : 8 * count)) return;
    if (count >= CHANGE) {
      const { arriving: [bus, hex] = [], ...changes } = JSON.parse(arrived.subarray(4));
      if (bus) (arriving[bus] ??= []).push(...Buffer.from(hex, "hex"));
      Object.assign(facts, changes);
      settle();
    } else {
      stretch = [...new Uint32Array(new Uint8Array(arrived.subarray(4)).buffer)].reverse();
    }
    arrived = Buffer.alloc(0);
    receiptDue = true;
    wake();
  });
powerOn();
wake();
