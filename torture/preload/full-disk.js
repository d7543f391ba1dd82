// Preloaded into workers: while the file FULL_WHILE_EXISTS exists, writes stop halfway, as on a full disk.
// Each refusal adds a byte to that file.
import { closeSync, constants, existsSync, openSync, writeSync } from 'node:fs';
import files from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';

const flag = process.env.FULL_WHILE_EXISTS;
const handle = await files.open(process.execPath);
const prototype = Object.getPrototypeOf(handle);
await handle.close();

function half(data) {
  const bytes = Buffer.concat([data].flat().map((part) => Buffer.from(part)));
  return bytes.subarray(0, bytes.length >> 1);
}

function refuse() {
  try {
    const file = openSync(flag, constants.O_WRONLY | constants.O_APPEND);
    writeSync(file, '.');
    closeSync(file);
  } catch {
    // Space was freed a moment too late.
  }
  throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
}

for (const name of ['writev', 'writeFile']) {
  const original = prototype[name];
  prototype[name] = function (data, ...rest) {
    return existsSync(flag) ? this.write(half(data)).then(refuse) : original.call(this, data, ...rest);
  };
}

for (const name of ['writeFile', 'appendFile']) {
  const original = files[name];
  files[name] = (path, data, ...rest) =>
    existsSync(flag) ? original(path, half(data), ...rest).then(refuse) : original(path, data, ...rest);
}
syncBuiltinESMExports();
