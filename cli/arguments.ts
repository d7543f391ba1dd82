import { type Command, InvalidArgumentError } from 'commander';

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 1 to 65535, or 0 for any free one.');
}

export function parseSeconds(text: string): number {
  if (/^\d+(\.\d+)?s?$/.test(text)) return parseFloat(text);
  throw new InvalidArgumentError('Give a number of seconds.');
}

export function parseWholeNumber(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1.');
}

/** The command that holds others, such as `logger` for `logger run`. It is made on first use. */
export function family(program: Command, name: keyof typeof FAMILIES): Command {
  return (
    program.commands.find((command) => command.name() === name) ?? program.command(name).description(FAMILIES[name])
  );
}

const FAMILIES = {
  logger: "Work with a group's Logger",
  extract: 'Work with an extraction',
  publish: 'Work with a publisher',
  log: 'Read log files',
  cdct: "Work with the catalogue of a group's log files",
  mapping: 'Show and try the mappings of an extraction or a publisher',
  tokens: 'Show and move restart tokens',
};
