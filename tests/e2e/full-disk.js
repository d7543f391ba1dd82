// Preloaded into workers: while a file exists, writes to log files stop halfway, as on a full disk.
import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';

const handle = await open(process.execPath);
const prototype = Object.getPrototypeOf(handle);
await handle.close();

for (const name of ['writev', 'writeFile']) {
  const original = prototype[name];
  prototype[name] = async function (data, ...rest) {
    if (!existsSync(process.env.FULL_WHILE_EXISTS)) return original.call(this, data, ...rest);
    const bytes = Buffer.concat([data].flat());
    await this.write(bytes.subarray(0, bytes.length >> 1));
    throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
  };
}
