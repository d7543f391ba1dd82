// Installs the named programs, or all of them, and prints where each one is.
import { getProgram, programNames } from '@/demo/servers/programs';
import { messageOf } from '@/server/errors';

const wanted = process.argv.slice(2);
const unknown = wanted.filter((name) => !programNames.some((known) => known === name));
if (unknown.length > 0) {
  console.error(`Unknown program ${unknown.join(', ')}. Choose from ${programNames.join(', ')}.`);
  process.exit(2);
}

for (const name of programNames.filter((known) => wanted.length === 0 || wanted.includes(known))) {
  try {
    console.log(`${name}: ${await getProgram(name)}`);
  } catch (error) {
    console.error(messageOf(error));
    process.exitCode = 1;
  }
}
