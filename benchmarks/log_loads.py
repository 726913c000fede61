"""The connections of a Zeek conn.log, as other programs would have logged them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.zeek_load import COLUMNS

# By Zeek's state: the flags in each direction, and Argus's word.
_FLAGS = {"SF": (0x1B, 0x1B), "RSTO": (0x1E, 0x1A), "S0": (0x02, 0), "REJ": (0x02, 0x14), "OTH": (0, 0)}
_ARGUS_STATES = {"SF": "FSPA_FSPA", "RSTO": "SRPA_SPA", "S0": "S_", "REJ": "S_RA"}
_FLAG_TEXTS = {
    flags: "".join(letter if flags & 0x80 >> bit else "." for bit, letter in enumerate("CEUAPRSF"))
    for flags in range(256)
}


def write_zeek_json(path: Path, log: Path) -> None:
    _read(log).to_json(path, orient="records", lines=True, double_precision=6)


def write_eve(path: Path, log: Path) -> None:
    with path.open("w") as file:
        for number, row in enumerate(_rows(log, "T")):
            flags, reverse = _FLAGS[row.conn_state]
            tcp = f'"tcp_flags":"{flags | reverse:02x}","tcp_flags_ts":"{flags:02x}","tcp_flags_tc":"{reverse:02x}"'
            file.write(
                f'{{"timestamp":"{row.end}+0000","flow_id":{number},"event_type":"flow","src_ip":"{row.orig_h}",'
                f'"src_port":{row.orig_p},"dest_ip":"{row.resp_h}","dest_port":{row.resp_p},'
                f'"proto":"{row.proto.upper()}","flow":{{"pkts_toserver":{row.orig_pkts},'
                f'"pkts_toclient":{row.resp_pkts},"bytes_toserver":{row.orig_ip_bytes},'
                f'"bytes_toclient":{row.resp_ip_bytes},"start":"{row.start}+0000","end":"{row.end}+0000",'
                f'"state":"closed","reason":"timeout","alerted":false}}'
                + (f',"tcp":{{{tcp}}}}}\n' if row.proto == "tcp" else "}\n")
            )


def write_nfdump(path: Path, log: Path) -> None:
    with path.open("w") as file:
        file.write("ts,te,td,sa,da,sp,dp,pr,flg,fwd,stos,ipkt,ibyt,opkt,obyt\n")
        for row in _rows(log, " "):
            flags = _FLAG_TEXTS[_FLAGS[row.conn_state][0] * (row.proto == "tcp")]
            file.write(
                f"{row.start[:-3]},{row.end[:-3]},{row.duration:.3f},{row.orig_h},{row.resp_h},{row.orig_p},"
                f"{row.resp_p},{row.proto.upper()},{flags},0,0,{row.orig_pkts},{row.orig_ip_bytes},"
                f"{row.resp_pkts},{row.resp_ip_bytes}\n"
            )


def write_argus(path: Path, log: Path) -> None:
    with path.open("w") as file:
        file.write("StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,sTos,dTos,TotPkts,TotBytes,SrcBytes\n")
        for row in _rows(log, " "):
            state = _ARGUS_STATES[row.conn_state] if row.proto == "tcp" else "CON"
            file.write(
                f"{row.start.replace('-', '/')},{row.duration:.6f},{row.proto},{row.orig_h},{row.orig_p},   ->,"
                f"{row.resp_h},{row.resp_p},{state},0,0,{row.orig_pkts + row.resp_pkts},"
                f"{row.orig_ip_bytes + row.resp_ip_bytes},{row.orig_ip_bytes}\n"
            )


def write_rotated(folder: Path, log: Path, files: int) -> None:
    lines = log.read_bytes().splitlines(keepends=True)
    header = [line for line in lines if line.startswith(b"#")]
    rows = lines[len(header) :]
    folder.mkdir()
    for number in range(files):
        part = rows[number * len(rows) // files : (number + 1) * len(rows) // files]
        (folder / f"conn.{number:05}.log").write_bytes(b"".join(header + part))


def _read(log: Path) -> pd.DataFrame:
    return pd.read_csv(log, sep="\t", comment="#", names=list(COLUMNS), na_values="-", dtype_backend="pyarrow")


def _rows(log: Path, before_time: str) -> Iterator[Any]:
    table = _read(log).rename(columns=lambda name: name.removeprefix("id.")).fillna({"duration": 0})
    for name, seconds in ("start", table["ts"]), ("end", table["ts"] + table["duration"]):
        times = (seconds.to_numpy() * 1e6).astype("datetime64[us]").astype(str)
        table[name] = pd.Series(times).str.replace("T", before_time)
    return table.astype(object).itertuples()
