"""Recognising cartridge images, their saved memory and emulator states."""

from audit.base.hashing import sha256
from audit.guard.blob import Blob
from audit.guard.rules import Hit, Rule

_LOGO_SHA256 = "daf4cabdc852baa0291849203f0b41fd0b4ecd58e0d7aff4a509f5de4d7f9a2e"
_MAPPERS = {*range(0x14), *range(0x19, 0x1F), 0x20, 0x22, *range(0xFC, 0x100)}
_ROM_SIZE_CODES = {*range(9), 0x52, 0x53, 0x54}
_JUMP, _RELATIVE_JUMP = 0xC3, 0x18
_COPIER_HEADER = 512

_CLOCK_FOOTERS = (0, 16, 44, 48)
_SAVE_SIZES = {(kib << 10) + clock for kib in (8, 32, 64, 128) for clock in _CLOCK_FOOTERS}
_SMALL_SAVE_SIZES = {256, 512, 2048}
_SAVE_SUFFIXES = (".sav", ".ram", ".srm")
# For each, where its table of scan lines begins, and its size with no cartridge RAM.
_EARLY_FORMATS = {4: (8377, 17_645), 5: (8377, 17_653), 6: (8381, 109_816), 7: (8381, 109_818)}
_CARTRIDGE_RAM = [kib << 10 for kib in (0, 8, 32, 64, 128)]
_MOST_OPTIONAL = 64  # bytes of sound and of a clock
# Other formats that come in whole pages, mostly empty: programs, office files, editors' swap
# files and SQLite's shared memory.
_PAGED = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xd0\xcf\x11\xe0", b"b0VIM", b"\x18\xe2\x2d\0")


def recognise(blob: Blob) -> Hit | None:
    """A ROM or a state."""
    head = blob.head
    if _is_game_boy_rom(head) or _is_game_boy_rom(head[_COPIER_HEADER : _COPIER_HEADER + 0x150]):
        return Hit(Rule.ROM, "a Game Boy or Game Boy Color ROM")
    if _is_advance_rom(head):
        return Hit(Rule.ROM, "a Game Boy Advance ROM")
    if _is_pyboy_state(head):
        return Hit(Rule.SAVE_STATE, f"a PyBoy save state (format {head[0]})")
    if blob.whole and head.endswith(b"\0BESS"):
        return Hit(Rule.SAVE_STATE, "a Game Boy save state in the BESS format")
    return None


def recognise_save(blob: Blob) -> Hit | None:
    """Saved memory has no header, so ask this only about what no other format has claimed."""
    data = blob.head
    named = blob.name.lower().endswith(_SAVE_SUFFIXES)
    if named and len(data) in _SAVE_SIZES | _SMALL_SAVE_SIZES and _unwritten(data):
        return Hit(Rule.CARTRIDGE_SAVE, "a cartridge save")
    if len(data) not in _SAVE_SIZES:
        return None
    if _is_first_generation(data) or _is_later_generation(data):
        return Hit(Rule.CARTRIDGE_SAVE, "a Pokémon save file")
    # The larger sizes are flash, which is all ones until written. Zeros there mean raw arrays.
    blank = data.count(0xFF) if len(data) >= 0x10000 else data.count(0xFF) + data.count(0)
    if len(data) / 2 < blank < len(data) and not data.startswith(_PAGED):
        message = f"a cartridge save, by its size ({len(data) >> 10} KiB) and its unwritten space"
        return Hit(Rule.CARTRIDGE_SAVE, message)
    return None


def _is_game_boy_rom(data: bytes) -> bool:
    if len(data) < 0x150:
        return False
    if sha256(data[0x104:0x134]) == _LOGO_SHA256:
        return True
    mapper, rom_size, ram_size = data[0x147:0x14A]
    if mapper not in _MAPPERS or rom_size not in _ROM_SIZE_CODES or ram_size > 5:
        return False
    # Home-made cartridges leave the logo out, and patched ones often have a stale checksum.
    summed = (sum(data[0x134:0x14E]) + 25) & 0xFF == 0
    jumps = _JUMP in data[0x100:0x102] or _RELATIVE_JUMP in data[0x100:0x103]
    sized = len(data) == 0x8000 << rom_size
    return summed + jumps + sized >= 2 and (summed or data[0x100:0x102] == b"\0\xc3")


def _is_advance_rom(data: bytes) -> bool:
    if len(data) < 0xC0 or data[0xB2] != 0x96:
        return False
    summed = (sum(data[0xA0:0xBE]) + 0x19) & 0xFF == 0
    branches = data[2:4] == b"\0\xea"
    reserved = data[0xB5:0xBC] == bytes(7)
    return summed + branches + reserved >= 2


def _is_pyboy_state(data: bytes) -> bool:
    """A state has no magic number, but every version has the same outline.

    It starts with the version and some flags. The LCD's registers follow 8 KiB of video memory,
    and then comes the screen, which covers bytes 24,000 to 100,000 whatever precedes it.
    """
    if data and data[0] in _EARLY_FORMATS:
        return _is_early_state(data)
    if len(data) < 110_000 or not 8 <= data[0] < 64 or data[1] > 1:
        return False
    version = data[0]
    double_speed, colour = data[4:6] if version >= 16 else data[3:5]
    if double_speed > 1 or colour > 1:
        return False
    if version < 10:  # four bytes a pixel look like any array, so go by the table of scan lines
        status, table = (data[8389], 16_744) if colour else (data[8379], 8405)
        return status >= 0x80 and set(data[table + 4 : table + 720 : 5]) <= {0, 1, 16}
    if max(data[8375:8475]) < 0x80:  # the top bit of the LCD's status is always set
        return False
    lanes = [set(data[24_000 + offset : 100_000 : 5]) for offset in range(5)]
    # Each pixel is three bytes of colour, one of alpha and a few attribute bits.
    return any(lanes[last - 1] <= {0, 0xFF} and max(lanes[last]) < 16 for last in range(5))


def _is_early_state(data: bytes) -> bool:
    """Formats 4 to 7 have no mark but their size, a few flags and the table of scan lines.

    Sound, if it was emulated, adds a few bytes before that table.
    """
    table, size = _EARLY_FORMATS[data[0]]
    if not any(0 <= len(data) - size - ram <= _MOST_OPTIONAL for ram in _CARTRIDGE_RAM):
        return False
    if max(data[1], *data[14:17]) > 1 or data[3] & 0x0F:  # flags, and the unused half of F
        return False
    starts = range(table + 4, table + 4 + _MOST_OPTIONAL)
    written = any(data[8:14]) or not any(data[2:8192])  # SP and PC are 0 only at power-on
    return written and any(set(data[at : at + 720 : 5]) <= {0, 1, 16} for at in starts)


def _is_first_generation(data: bytes) -> bool:
    """Red, Blue and Yellow: a checksum over the main block, which starts with the player's name."""
    if len(data) < 0x8000 or (sum(data[0x2598:0x3524]) + 1) & 0xFF:
        return False
    name, ended, _ = data[0x2598:0x25A3].partition(b"\x50")
    spelled = bool(ended) and min(name, default=0) >= 0x7F
    return spelled and (data[0x2F2C] <= 6 or _unwritten(data) > 0.05 or len(name) > 2)


def _is_later_generation(data: bytes) -> bool:
    """Gold, Silver and Crystal by marker and checksum; the Advance games by a sector's footer."""
    if len(data) < 0x8000:
        return False
    for end, stored in ((0x2D69, 0x2D69), (0x2B83, 0x2D0D)):
        checksum = (sum(data[0x2009:end]) & 0xFFFF).to_bytes(2, "little")
        if data[0x2008] == 99 and data[stored : stored + 2] == checksum:
            return True
    return b"\x25\x20\x01\x08" in (data[0xFF8:0xFFC], data[0xEFF8:0xEFFC])


def _unwritten(data: bytes) -> float:
    return (data.count(0) + data.count(0xFF)) / len(data)
