import { setFlagsFromString } from 'node:v8';
import { Command, CommanderError } from 'commander';
import { version } from '@/package.json';
import { closeMetadata } from '@/server/control/metadata';
import { codeOf, describeProblem, toProblem } from '@/server/errors';
import { addAlertCommands } from './commands/alerts';
import { addCdctCommands } from './commands/cdct';
import { addConfigCommands } from './commands/config';
import { addDataMapCommands } from './commands/datamap';
import { addHostCommands } from './commands/hosts';
import { addDemoCommand } from './commands/demo';
import { addImportCommand } from './commands/import';
import { addLogCommands } from './commands/log';
import { addLoggerCommands } from './commands/logger';
import { addMappingCommands } from './commands/mapping';
import { addParkedCommands } from './commands/parked';
import { addSchemaCommand } from './commands/schema';
import { addSchemaChangeCommands } from './commands/schema-changes';
import { addStartCommand } from './commands/start';
import { addUpkeepCommands } from './commands/upkeep';
import { addUserCommands } from './commands/users';
import { addTokenCommands } from './commands/tokens';
import { addVerifyCommands } from './commands/verify';
import { addWorkerCommands } from './commands/workers';
import { addWorkflowCommands } from './commands/workflow';
import { say } from './output';

const BAD_USAGE = 2;

// Optimising Prisma's query compiler costs a command a third of its CPU time, and gains it nothing.
setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');

const program = new Command('tailrace')
  .description('Change data capture from database logs, delivered exactly once.')
  .version(version)
  .option('--json', 'print data as JSON')
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride();

// Each command imports its work when it runs, so that the others start quickly.
addStartCommand(program);
addDemoCommand(program);
addConfigCommands(program);
addWorkerCommands(program);
addHostCommands(program);
addLoggerCommands(program);
addLogCommands(program);
addCdctCommands(program);
addTokenCommands(program);
addVerifyCommands(program);
addWorkflowCommands(program);
addAlertCommands(program);
addDataMapCommands(program);
addImportCommand(program);
addUpkeepCommands(program);
addUserCommands(program);
addSchemaCommand(program);
addSchemaChangeCommands(program);
addParkedCommands(program);
addMappingCommands(program);

// A reader such as `head` has seen enough.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));
// Workers go on when nobody reads their messages any more.
process.stderr.on('error', () => undefined);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : BAD_USAGE;
  } else {
    const problem = toProblem(error);
    say(describeProblem(problem));
    process.exitCode = problem.code === 'bad-config' || problem.code === 'not-found' ? BAD_USAGE : 1;
  }
}
await closeMetadata();
