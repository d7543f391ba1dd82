export const EventType = {
  Query: 2,
  Rotate: 4,
  Format: 15,
  Xid: 16,
  LoadQuery: 18,
  TableMap: 19,
  Incident: 26,
  Heartbeat: 27,
  Gtid: 33,
  AnonymousGtid: 34,
  PreviousGtids: 35,
  XaPrepare: 38,
  PartialUpdate: 39,
  Payload: 40,
  HeartbeatV2: 41,
  TaggedGtid: 42,
  MariadbGtid: 162,
  StartEncryption: 164,
  CompressedQuery: 165,
} as const;

/** Events that say nothing of rows or transactions: a statement's context and text, and the server's bookkeeping. */
export const SILENT_EVENTS = new Set([3, 5, 9, 11, 13, 14, 17, 28, 29, 36, 37, 160, 161, 163, 164]);

export const EVENT_HEADER_BYTES = 19;
export const HeaderField = { Type: 4, ServerId: 5, Length: 9, Position: 13, Flags: 17 } as const;
export const EventFlag = { InUse: 0x01, Artificial: 0x20, Ignorable: 0x80 } as const;

export const FieldType = {
  Tiny: 1,
  Short: 2,
  Long: 3,
  Float: 4,
  Double: 5,
  OldTimestamp: 7,
  LongLong: 8,
  Int24: 9,
  Date: 10,
  OldTime: 11,
  OldDatetime: 12,
  Year: 13,
  Varchar: 15,
  Bit: 16,
  Timestamp: 17,
  Datetime: 18,
  Time: 19,
  CompressedBlob: 140,
  CompressedVarchar: 141,
  Vector: 242,
  Json: 245,
  Decimal: 246,
  Enum: 247,
  Set: 248,
  Blob: 252,
  VarString: 253,
  String: 254,
  Geometry: 255,
} as const;
