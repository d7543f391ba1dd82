import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/* Just enough of SQL Server's wire protocol for the real driver to log in and read rows. */

const [BATCH, CALL, REPLY, LOGIN, PRELOGIN] = [1, 3, 4, 16, 18];
const HEADER_BYTES = 8;
const bytes = (...parts: (number[] | Buffer)[]) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const short = (value: number) => [value & 0xff, value >> 8];
const wide = (text: string) => Buffer.from(text, 'utf16le');
const sized = (token: number, body: Buffer) => bytes([token], short(body.length), body);
const done = (status = 0) => bytes([0xfd, status], Buffer.alloc(11));

/** A result whose columns are all nvarchar. */
export function result(names: string[], rows: string[][]): Buffer {
  const type = bytes(Buffer.alloc(6), [0xe7], short(8000), [0x09, 0x04, 0xd0, 0x00, 0x34]);
  const columns = names.map((name) => bytes(type, [name.length], wide(name)));
  const cells = rows.map((row) => bytes([0xd1], ...row.map((text) => bytes(short(text.length * 2), wide(text)))));
  return Buffer.concat([bytes([0x81], short(names.length), ...columns), ...cells]);
}

export function error(number: number, message: string): Buffer {
  return sized(0xaa, bytes(short(number), [0, 0, 1, 16], short(message.length), wide(message), Buffer.alloc(6)));
}

function reply(socket: Socket, body: Buffer, last = true): void {
  for (let at = 0; at < body.length; at += 4000) {
    const piece = body.subarray(at, at + 4000);
    const end = last && at + 4000 >= body.length ? 1 : 0;
    socket.write(bytes([REPLY, end], short(piece.length + HEADER_BYTES).reverse(), [0, 0, 1, 0], piece));
  }
}

/** `answer` gets each statement that names `probe`. With `drop`, the connection ends after the answer's tokens. */
export async function startTds(answer: (request: Buffer) => { tokens: Buffer; drop?: boolean }, loginError?: Buffer) {
  const sockets: Socket[] = [];
  function handle(socket: Socket, type: number, request: Buffer): void {
    if (type === PRELOGIN) reply(socket, bytes([0, 0, 11, 0, 6, 1, 0, 17, 0, 1, 0xff], [16, 0, 0, 0, 0, 0, 2]));
    else if (type === LOGIN)
      reply(socket, bytes(loginError ?? sized(0xad, bytes([1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0])), done()));
    else if ((type === BATCH || type === CALL) && request.includes(wide('probe'))) {
      const { tokens, drop } = answer(request);
      reply(socket, drop ? tokens : bytes(tokens, done()), !drop);
      if (drop) socket.end();
    } else reply(socket, done());
  }
  const server = createServer((socket) => {
    sockets.push(socket.on('error', () => {}));
    let unread = Buffer.alloc(0);
    socket.on('data', (data: Buffer) => {
      unread = bytes(unread, data);
      for (let length; unread.length >= HEADER_BYTES && unread.length >= (length = unread.readUInt16BE(2));) {
        handle(socket, unread[0], unread.subarray(HEADER_BYTES, length));
        unread = unread.subarray(length);
      }
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const dropAll = () => sockets.forEach((socket) => socket.destroy());
  onTestFinished(() => (dropAll(), void server.close()));
  return { url: `sqlserver://cdc:secret@127.0.0.1:${(server.address() as AddressInfo).port}/shop`, sockets, dropAll };
}
