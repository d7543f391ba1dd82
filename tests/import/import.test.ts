import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { createScratch } from '@/demo/servers/scratch';
import { root } from '@/scripts/paths';
import { declaredDefinitions } from '@/server/control/config/definitions';
import { readConfig } from '@/server/control/config/document';
import { importPowerExchange, type ImportResult } from '@/server/control/import';
import { readImportPaths } from '@/server/control/import/folder';
import { TailraceError } from '@/server/errors';
import { parseKafkaUrl } from '@/server/targets/kafka/connection-url';
import { install } from '@/tests/e2e/flow';

const SAMPLES = join(root, '..', 'shared', 'samples', 'powerexchange');

const FILES = {
  'pwxccl.cfg': `/* The Logger of the shop
DBID=SHOP
DB_TYPE=PGS
CAPTURE_NODE_UID=cdc
CAPTURE_NODE_PWD=s3cret#1
COLL_END_LOG=1
FILE_SWITCH_CRIT=R
FILE_SWITCH_VAL=50000
CAPT_IMAGE=AI
ENCRYPTPWD=s3cret
ENCRYPTOPT=AES192
`,
  'dbmover.cfg': `CAPI_CONNECTION=(NAME=PG1,TYPE=(PG,SERVER=db1.example,5433,DATABASE=shop,PASSWORD="s3cret)"))
CAPI_CONNECTION=(NAME=CAPX1,TYPE=(CAPX,DFLTINST=SHOP))
`,
  'instanceA/config/cdcPublisherPowerExchange.cfg': `# Where the changes are
Extract.pwxCapiConnectionName=CAPX1
Extract.pwxExtractionMapSchemaName=dfshop
Extract.captureConsumerIncludeNameList=dfshop.ord1_order_lines,dfshop.cus1_cust*
Extract.pwxUpdateImageOption=AI
`,
  'instanceA/config/cdcPublisherAvro.cfg': `Formatter.avroSchemaFormat=avroNestedSchemaFormatV1
Formatter.avroEncodingType=none
Formatter.generateCommit DML=LAST_TABLE
Formatter.avroBinaryAsString=true
Formatter.avroBinaryStringRepresentationType=hexadecimal
Formatter.captureColumnValuesFile=C:\\pwx\\keys.txt
`,
  'instanceA/config/cdcPublisherKafka.cfg': `Connector.kafkaTopic=USE_TABLE_NAME
Connector.kafkaProducerPartitionID=-1
Connector.kafkaProducerPropertiesFile=/etc/kafka/producer.properties
`,
  'keys.txt': 'rule=(dfshop.ord1_order_lines,order_id,line)\ndelimiter=;\n',
  'producer.properties': `bootstrap.servers=k1.example:9093,k2.example:9093
security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-256
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\
    username="pub" \\
    password="s3cret";
compression.type=gzip
schema.registry.url=https\\://me:s3cret@registry.example
`,
};

const run = (files: Record<string, string>) =>
  importPowerExchange(
    { name: 'dana', role: 'dba' },
    Object.entries(files).map(([name, text]) => ({ name, text })),
  );
const edited = (edit: (text: string, name: string) => string) =>
  Object.fromEntries(Object.entries(FILES).map(([name, text]) => [name, edit(text, name)]));
const replacing = (old: string, text: string) => edited((file) => file.replace(old, text));
const outcomeOf = ({ settings }: ImportResult, key: string) => settings.findLast((one) => one.key === key)!.outcome;

/** As `tailrace apply` reads it, once every variable is set. */
function declare({ yaml, variables }: ImportResult) {
  return declaredDefinitions(readConfig(yaml, Object.fromEntries(variables.map(({ name }) => [name, 'x']))), undefined);
}

test('a Logger and a Publisher become a config that Tailrace takes, with no password in it', () => {
  const result = run(FILES);
  expect(parse(result.yaml)).toEqual({
    connections: {
      shop: { url: 'postgres://cdc:${SHOP_PASSWORD}@db1.example:5433/shop' },
      kafka: {
        url: 'kafka://pub:${KAFKA_PASSWORD}@k1.example:9093?brokers=k2.example:9093&sasl=scram-sha-256&sslmode=verify-full',
      },
    },
    groups: {
      shop: {
        connection: 'shop',
        tables: ['${SHOP_TABLES}'],
        images: 'after',
        mode: 'batch',
        fileSwitch: { records: 50000 },
        encryption: { password: '${SHOP_LOG_PASSWORD}', bits: 192 },
      },
    },
    publishers: {
      'shop-to-kafka': {
        group: 'shop',
        target: 'kafka',
        tables: ['order_lines', 'cust*'],
        topic: '{schema}_{table}',
        format: 'nested',
        encoding: 'binary',
        schemaRegistry: 'https://${KAFKA_REGISTRY_USER}:${KAFKA_REGISTRY_PASSWORD}@registry.example',
        beforeImages: false,
        commitMessages: 'last-table',
        binary: 'hex',
        key: 'primary-key',
        keyDelimiter: ';',
        compression: 'gzip',
        tableName: 'dfshop.{schema}_{table}',
        perTable: {
          'SCHEMA.order_lines': {
            topic: 'ord1_order_lines',
            tableName: 'dfshop.ord1_order_lines',
            key: ['order_id', 'line'],
          },
        },
      },
    },
  });
  expect(JSON.stringify(result)).not.toContain('s3cret');
  expect(result.settings.filter(({ outcome }) => outcome === 'not-supported')).toEqual([]);
  expect(parseKafkaUrl(declare(result).connections.get('kafka')!.url)).toMatchObject({
    seeds: [{ host: 'k1.example' }, { host: 'k2.example' }],
    sasl: { mechanism: 'scram-sha-256', username: 'pub' },
  });
});

const isLoggers = (name: string) => /pwxccl|dbmover/.test(name);

test.each<[string, (text: string, name: string) => string]>([
  ['a byte order mark and CRLF', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ['old Mac line ends', (text) => text.replaceAll('\n', '\r')],
  ['no last line end, or a Ctrl-Z', (text, name) => (isLoggers(name) ? `${text}\x1a` : text.trimEnd())],
  ['spaces around keys and values', (text) => text.replace(/^([\w.]+)=(.*)$/gm, '\t$1 =\u00a0$2  ')],
  ['keys in another case', (text) => text.replace(/^[\w.]+=/gm, (key) => key.toLowerCase())],
  ['quoted values', (text) => text.replace(/^(DBID|Connector.kafkaTopic)=(.*)$/gm, '$1="$2"')],
  [
    'comments after values',
    (text, name) => (isLoggers(name) ? text.replaceAll('\n', ' /* as agreed (2019 */\n\n') : text),
  ],
  [
    'lists over several lines',
    (text, name) => (name === 'dbmover.cfg' ? text.replaceAll(',', ',\n  /* more\n  ') : text),
  ],
  ['Windows-1252 in comments and passwords', (text) => `# M\uFFFDller\n${text.replace('PWD=s3cret', 'PWD=s\uFFFD')}`],
  ['a key that is set twice', (text) => text.replace('DBID=', 'FILE_SWITCH_VAL=7\nDBID=')],
  [
    'colons in producer.properties',
    (text, name) => (name.endsWith('properties') ? text.replace(/^([\w.]+)=/gm, '$1: ') : text),
  ],
])('files with %s give the same config', (_, edit) => expect(run(edited(edit)).yaml).toBe(run(FILES).yaml));

test.each([
  [replacing('=50000', '=50,000'), 'pwxccl.cfg, line 8: FILE_SWITCH_VAL must be a whole number'],
  [replacing('CAPT_IMAGE=AI', 'CAPT_IMAGE=s3cret'), 'CAPT_IMAGE must be BA or AI.'],
  [replacing('ENCRYPTPWD=', 'ENCRYPTPWD '), 'pwxccl.cfg, line 10 is not of the form KEY=value.'],
  [replacing('DB_TYPE=PGS', ''), 'pwxccl.cfg has no DB_TYPE.'],
  [
    replacing('DFLTINST=SHOP))', 'DFLTINST=SHOP)'),
    'dbmover.cfg, line 2: the brackets of CAPI_CONNECTION do not match.',
  ],
  [replacing('=USE_TABLE_NAME', '=orders # for now'), 'with no comment after it'],
  [edited((text) => Buffer.from(`\uFEFF${text}`, 'utf16le').toString()), 'dbmover.cfg is not UTF-8 text.'],
  [{ ...FILES, 'old.cfg': FILES['pwxccl.cfg'] }, 'old.cfg and pwxccl.cfg both define the Logger of SHOP.'],
  [{ ...FILES, 'instanceA/config/copy.cfg': 'Connector.kafkaTopic=other' }, 'give different values for'],
  [{ 'notes.txt': 'Call Pat.' }, 'None of the files holds PowerExchange settings.'],
  [{ 'big.cfg': 'x'.repeat(5 << 20) }, 'up to 500 files and 4 MB'],
])('a fault is refused by name: %#', (files, message) => {
  expect(() => run(files)).toThrow(message);
  expect(() => run(files)).not.toThrow('s3cret');
});

test('what has no counterpart is reported, and never makes a publisher send more', () => {
  const excluding = run(replacing('IncludeNameList=dfshop.ord1_order_lines', 'ExcludeNameList=dfshop.hr*'));
  expect(outcomeOf(excluding, 'Extract.captureConsumerExcludeNameList')).toBe('not-supported');
  expect(parse(excluding.yaml).publishers['shop-to-kafka'].exclude).toEqual(['cust*', '${SHOP_TO_KAFKA_EXCLUDE}']);

  expect(outcomeOf(run(replacing('SCRAM-SHA-256', 'GSSAPI')), 'sasl.jaas.config')).toBe('not-supported');
  expect(outcomeOf(run(replacing('COLL_END_LOG', 'SOMETHING_NEW')), 'SOMETHING_NEW')).toBe('not-supported');
  const mainframe = run(replacing('=PGS', '=IMS'));
  expect(parse(mainframe.yaml)).toEqual({ connections: {} });
  expect([outcomeOf(mainframe, 'DBID'), outcomeOf(mainframe, 'Connector.kafkaTopic')]).toEqual([
    'not-supported',
    'not-supported',
  ]);
});

test('each Publisher instance finds its own Logger and producer', () => {
  const result = run({
    ...FILES,
    'hr/logger.cfg': 'DBID=HR\nDB_TYPE=MYS',
    'instanceB/config/all.cfg': 'Extract.pwxExtractionMapSchemaName=dehr\nConnector.kafkaTopic=hr',
    'instanceB/producer.properties': 'bootstrap.servers=other:9092',
    'instanceA/producer.properties': FILES['producer.properties'],
  });
  const { publishers, connections } = parse(result.yaml);
  expect(publishers).toMatchObject({
    instanceA: { group: 'shop', target: 'kafka' },
    instanceB: { group: 'hr', target: 'kafka-2', topic: 'hr', partitions: 1, key: 'table' },
  });
  expect(connections['kafka-2'].url).toBe('kafka://other:9092?sslmode=disable');
  expect([...declare(result).applications.keys()]).toEqual(['instanceA', 'instanceB']);
});

test('any damage gives a clear error, or a config with no password in it', () => {
  const damage = fc.tuple(fc.constantFrom(...Object.keys(FILES)), fc.nat(400), fc.nat(3), fc.string({ maxLength: 3 }));
  fc.assert(
    fc.property(damage, ([file, at, cut, text]) => {
      const files = edited((old, name) => (name === file ? old.slice(0, at) + text + old.slice(at + cut) : old));
      let result;
      try {
        result = run(files);
      } catch (error) {
        expect(error).toBeInstanceOf(TailraceError);
        expect((error as Error).message).not.toContain('s3cret');
        return;
      }
      expect(parse(result.yaml)).toHaveProperty('connections');
      expect(JSON.stringify(result)).not.toContain('s3cret');
    }),
    { seed: 7, numRuns: 400 },
  );
});

test('a folder is searched for settings, and its logs and backups are left alone', async () => {
  const scratch = await createScratch('import');
  onTestFinished(() => scratch.remove());
  await mkdir(join(scratch.path, 'instanceA', 'config'), { recursive: true });
  const others = { 'pwxccl.cfg.bak': 'DBID=OLD', 'detail.log': 'DBID=OLD', '._pwxccl.cfg': '\0' };
  for (const [name, text] of Object.entries({ ...FILES, ...others })) await scratch.write(name, text);
  expect((await readImportPaths([scratch.path])).map(({ name }) => name).sort()).toEqual(Object.keys(FILES).sort());
  await expect(readImportPaths([join(scratch.path, 'nowhere')])).rejects.toMatchObject({ code: 'bad-config' });
});

describe.skipIf(!existsSync(SAMPLES))("a real installation's files", () => {
  test('the CLI prints the config, and knows every setting', async () => {
    const { code, stdout, stderr } = await (await install()).attempt('import', SAMPLES);
    expect(code).toBe(0);
    expect(parse(stdout)).toMatchObject({
      connections: { orcl: { url: 'oracle://C%23%23USER:${ORCL_PASSWORD}@${ORCL_HOST}:1521/ORCL' } },
      groups: { orcl: { images: 'both', mode: 'continuous', fileSwitch: { minutes: 20 }, retention: { days: 50 } } },
      publishers: { 'orcl-to-kafka': { group: 'orcl', topic: 'pwxtopic', format: 'flat', encoding: 'json' } },
    });
    expect(stderr).toMatch(
      /^Not supported: 3 settings\n.*kafkaProducerPropertiesFile.*\n.*SEQUENCE_TOKEN.*\n.*RESTART_TOKEN/,
    );
    expect(stdout + stderr).not.toMatch(/REDACTED|does not know/);
  });
});
