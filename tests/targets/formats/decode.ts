import avro from 'avsc';

/** avsc's own long is inexact beyond 2^52. */
const exactLong = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer(value: bigint) {
    const bytes = Buffer.alloc(8);
    bytes.writeBigInt64LE(value);
    return bytes;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (left: bigint, right: bigint) => Number(left > right) - Number(left < right),
});

export function typeOf(schema) {
  const typeHook = (part) => (part === 'long' || part?.type === 'long' ? exactLong : undefined);
  return avro.Type.forSchema(schema, { wrapUnions: true, typeHook });
}

/** A decoded datum as plain data, with each union replaced by its value. */
export function plain(datum) {
  if (Array.isArray(datum)) return datum.map(plain);
  if (datum === null || typeof datum !== 'object' || Buffer.isBuffer(datum)) return datum;
  if (typeof datum.unwrapped === 'function') return plain(datum.unwrapped());
  return Object.fromEntries(Object.entries(datum).map(([name, value]) => [name, plain(value)]));
}

export function decoderOf(schema, encoding = 'binary') {
  const type = typeOf(schema);
  return (bytes: Buffer) => plain(encoding === 'json' ? type.fromString(bytes.toString()) : type.fromBuffer(bytes));
}

const OPERATIONS = {
  INSERT_EVENT: 'insert',
  UPDATE_EVENT: 'update',
  DELETE_EVENT: 'delete',
  TRUNCATE_EVENT: 'truncate',
};

/** A decoded flat message as the change that it tells of. */
export function changeOf(message) {
  const image = (suffix: string) => {
    const columns = Object.keys(message).filter(
      (name) => !name.endsWith('_BeforeImage') && message[`${name}${suffix}_Present`] === true,
    );
    return columns.length > 0 ? Object.fromEntries(columns.map((name) => [name, message[name + suffix]])) : undefined;
  };
  const op = OPERATIONS[message.INFA_OP_TYPE] ?? message.INFA_OP_TYPE;
  return op === 'delete' ? { op, before: image('') } : { op, before: image('_BeforeImage'), after: image('') };
}
