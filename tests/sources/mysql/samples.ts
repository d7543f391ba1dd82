import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { root } from '@/scripts/paths';

export const SAMPLES = join(root, '../shared/samples/binlogs/');
export const hasSamples = existsSync(SAMPLES);

export function readSample(name: string): Buffer {
  const bytes = readFileSync(SAMPLES + name);
  return name.endsWith('.gz') ? gunzipSync(bytes) : bytes;
}
