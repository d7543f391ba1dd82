import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '@/scripts/paths';

/** Recordings from real servers. Their licences keep them out of the repository. */
const SAMPLES = join(root, '../shared/samples');

export const hasSamples = (folder: string) => existsSync(join(SAMPLES, folder));
export const listSamples = (folder: string) => (hasSamples(folder) ? readdirSync(join(SAMPLES, folder)) : []);
export const readSample = (path: string) => readFileSync(join(SAMPLES, path), 'utf8');

/** With each number as its own text, which JSON.parse would round. */
export function parseExactly(json: string) {
  return JSON.parse(
    json.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) => (token[0] === '"' ? token : `"${token}"`)),
  );
}
