"""A writer and a reader of list-mode FCS, made from the standard alone to check the product's reader."""

import numpy as np

TEXT_START, DATA_START = 64, 4096


def write_fcs(path, events, channels, keywords=None, version="3.1", dtype="<f4"):
    data = np.asarray(events).astype(dtype).tobytes()
    end = DATA_START + len(data) - 1
    text = {"$PAR": len(channels), "$TOT": len(events), "$MODE": "L", "$NEXTDATA": 0}
    text |= {"$DATATYPE": "F" if "f" in dtype else "I", "$BYTEORD": "1,2,3,4" if "<" in dtype else "4,3,2,1"}
    if version != "2.0":
        text |= {"$BEGINDATA": DATA_START, "$ENDDATA": end}
    for n, name in enumerate(channels, start=1):
        text |= {f"$P{n}N": name, f"$P{n}B": 8 * int(dtype[-1]), f"$P{n}R": 1024, f"$P{n}E": "0,0"}
    body = ("|" + "".join(f"{key}|{value}|" for key, value in (text | (keywords or {})).items())).encode()
    offsets = (TEXT_START, TEXT_START + len(body) - 1, DATA_START, end, 0, 0)
    header = f"FCS{version}    " + "".join(f"{offset:8}" for offset in offsets)
    path.write_bytes((header.encode().ljust(TEXT_START) + body).ljust(DATA_START) + data)
    return path


def read_plainly(path):
    """Each channel's linear, compensated readings."""
    content = path.read_bytes()
    text_start, text_end, data_start = (int(content[at : at + 8]) for at in (10, 18, 26))
    segment = content[text_start : text_end + 1].decode("latin-1")
    words = segment[1:].replace(segment[0] * 2, "\0").split(segment[0])
    text = {key.upper(): value for key, value in zip(words[::2], words[1::2], strict=False)}
    numbers = range(1, int(text["$PAR"]) + 1)
    order, kind = "<" if text["$BYTEORD"].startswith("1") else ">", {"F": "f", "I": "u"}[text["$DATATYPE"]]
    layout = [(text[f"$P{n}N"], f"{order}{kind}{int(text[f'$P{n}B']) // 8}") for n in numbers]
    events = np.frombuffer(content, layout, int(text["$TOT"]), data_start)
    readings = {}
    for n, (name, _) in zip(numbers, layout, strict=True):
        decades, least = map(float, text[f"$P{n}E"].split(","))
        stored = events[name].astype(float)
        amplified = (least or 1) * 10 ** (decades * stored / float(text[f"$P{n}R"]))
        readings[name] = amplified if decades else stored / float(text.get(f"$P{n}G", 1))
    if stated := text.get("$SPILLOVER") or text.get("SPILL"):
        size, *fields = stated.split(",")
        names, matrix = fields[: int(size)], np.array(fields[int(size) :], float).reshape(int(size), -1)
        readings |= zip(names, np.linalg.solve(matrix.T, [readings[name] for name in names]), strict=True)
    return readings
