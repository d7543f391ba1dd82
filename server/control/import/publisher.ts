import { kafkaOptions } from '@/server/schemas/kafka-options';
import { type Draft, literal } from './draft';
import { parseMapName, tablePatternsFor } from './map-names';
import type { ImportedProducer } from './producer';
import { itemsOf, type Setting, type Settings } from './settings-file';

export interface PublisherInput {
  name: string;
  group: string;
  target: string;
  settings: Settings;
  producer?: ImportedProducer;
  keyRules?: Settings;
}

type Keys = Record<string, unknown>;

/** Turns one Publisher instance's files into a publisher whose consumers see what they saw before. */
export function importPublisher(input: PublisherInput, draft: Draft): void {
  const { name, group, target, settings, producer } = input;
  settleFixed(settings);
  const keys: Keys = { group, target };
  /** Sets `key` from a setting, if that is there. */
  const carry = (setting: string, key: string, valueOf: (found: Setting) => unknown) => {
    const found = settings.get(setting);
    if (found) keys[key] = valueOf(found);
    found?.carried(`publishers.${name}.${key}.`);
    return found;
  };
  /** The maps that the files name in full. */
  const maps = new Map<string, { table: string; key?: string[] }>();

  for (const [setting, key] of [
    ['Extract.captureConsumerIncludeNameList', 'tables'],
    ['Extract.captureConsumerExcludeNameList', 'exclude'],
  ] as const) {
    const found = settings.get(setting);
    if (!found) continue;
    const entries = found.value.split(/\s*[,;]\s*/).filter(Boolean);
    const patterns = entries.map(tablePatternsFor);
    const unknown = patterns.includes(undefined);
    // Leaving an entry out would publish tables that were held back, or hold back others.
    const rest = unknown
      ? [draft.variable(name, key, `The tables that ${found.key} chooses by registration name.`)]
      : [];
    keys[key] = [...new Set(patterns.flatMap((known) => known ?? []).map(literal)), ...rest];
    if (unknown) found.notSupported(`Some entries choose by registration name. Name those tables in ${rest[0]}.`);
    else found.carried(`publishers.${name}.${key}, by table name in any schema.`);
    if (key === 'tables')
      for (const { map, table } of entries.flatMap((entry) => parseMapName(entry) ?? [])) maps.set(map, { table });
  }

  const topic = carry('Connector.kafkaTopic', 'topic', (found) => {
    if (found.value.toUpperCase() === 'USE_TABLE_NAME') return '{schema}_{table}';
    if (/[{}]/.test(found.value) || !kafkaOptions.shape.topic.safeParse(found.value).success) {
      throw found.refusal('USE_TABLE_NAME, or a name of letters, digits and . _ - with no comment after it');
    }
    return found.value;
  });
  const topicPerTable = topic?.value.toUpperCase() === 'USE_TABLE_NAME';
  const special = settings.get('Connector.kafkaTopicAllowSpecialCharacters');
  special?.notNeeded('A topic keeps the characters that Kafka allows.');

  const partition = settings.get('Connector.kafkaProducerPartitionID');
  const partitionId = partition?.whole(-1) ?? 0;
  if (partitionId >= 0) keys.partitions = 1;
  if (partitionId > 0) partition!.notSupported('A message goes to the partition that its key decides.');
  else if (partitionId === 0) partition?.carried(`publishers.${name}.partitions, for topics that it creates.`);
  else partition!.notNeeded('Messages are spread by key, and still delivered exactly once.');

  importFormat(input, keys, carry);
  importKeys(input, keys, maps);
  if (producer?.compression) keys.compression = producer.compression;

  const mapSchema = carry('Extract.pwxExtractionMapSchemaName', 'tableName', (found) => {
    if (!/^[\w$#@]+$/.test(found.value)) throw found.refusal('one word, such as d8orcl');
    return `${found.value}.{schema}_{table}`;
  })?.value;
  const perTable = [...maps].map(([map, { table, key }]): [string, Keys] => [
    `SCHEMA.${table}`,
    {
      ...(topicPerTable && { topic: map.replace(special?.flag() ? /[^\w.-]/g : /\W/g, '') }),
      ...(mapSchema && { tableName: literal(`${mapSchema}.${map}`) }),
      ...(key && { key: key.map(literal) }),
    },
  ]);
  if (perTable.length > 0) {
    keys.perTable = Object.fromEntries(perTable);
    draft.tasks.add(`In publishers.${name}.perTable, put each table's schema in place of SCHEMA.`);
  }
  draft.tasks.add(
    `In INFA_TABLE_NAME${topicPerTable ? ' and in topics' : ''}, a table's schema takes the place of its registration's name. If consumers depend on the old names, give them in publishers.${name}.perTable.`,
  );
  draft.publishers[name] = keys;
}

type Carry = (setting: string, key: string, valueOf: (found: Setting) => unknown) => Setting | undefined;

function importFormat({ name, settings, producer }: PublisherInput, keys: Keys, carry: Carry): void {
  carry('Formatter.avroSchemaFormat', 'format', (found) =>
    found.oneOf({
      avroFlatSchemaFormatV1: 'flat',
      avroNestedSchemaFormatV1: 'nested',
      avroGenericSchemaFormatV1: 'generic',
    }),
  );
  const encoding = carry('Formatter.avroEncodingType', 'encoding', (found) =>
    found.oneOf({ binary: 'binary', json: 'json', none: 'binary' }),
  );
  // With `none`, the producer's serializer does the encoding.
  if (encoding?.value.toLowerCase() === 'none') {
    if (producer?.schemaRegistry) keys.schemaRegistry = producer.schemaRegistry;
    else encoding.notSupported(`It needs a Schema Registry, and none is named. Set publishers.${name}.schemaRegistry.`);
  }
  carry('Formatter.avroWrapperSchemaFormat', 'wrapper', (found) =>
    found.oneOf({ avroWrapperSchemaFormatV1: true, none: false }),
  );
  carry('Extract.pwxUpdateImageOption', 'beforeImages', (found) => found.oneOf({ AI: false, BA: true, TU: true }));
  carry('Formatter.avroIncludeBeforeImage', 'beforeImages', (found) => found.flag() && keys.beforeImages !== false);
  carry('Formatter.generateCommitDML', 'commitMessages', (found) =>
    found.oneOf({ ALL_TABLES: 'all-tables', LAST_TABLE: 'last-table', NONE: 'none' }),
  );

  const asText = carry('Formatter.avroBinaryAsString', 'binary', (found) => (found.flag() ? 'base64' : 'bytes'));
  const representation = 'Formatter.avroBinaryStringRepresentationType';
  if (asText?.flag() || keys.format === 'generic') {
    carry(representation, 'binary', (found) => found.oneOf({ base64: 'base64', hexadecimal: 'hex' }));
  } else settings.get(representation)?.notNeeded('Binary values are sent as bytes.');

  for (const logical of settings.list.filter(({ id }) => id.startsWith('FORMATTER.AVROUSELOGICAL'))) {
    if (logical.value !== '' && logical.flag() && keys.format !== 'generic') {
      keys.types = 'native';
      logical.carried(`publishers.${name}.types, which gives every column its native Avro type.`);
    } else logical.notNeeded('It has no effect.');
  }
  for (const [key, usual] of [
    ['Formatter.avroExcludeDTLColumns', false],
    ['Formatter.avroIncludeIsPresent', true],
    ['Formatter.formatterAddTimestampColumn', false],
  ] as const) {
    const found = settings.get(key);
    if (found?.flag() === usual) found.notNeeded('Messages have the usual fields.');
    else found?.notSupported('Messages always have the usual fields.');
  }
  const queue = settings.get('Connector.queueType');
  if (queue?.oneOf({ kafka: true, maprkafka: false })) queue.carried(`publishers.${name}.target.`);
  else queue?.notSupported('Tailrace publishes to Kafka, and not to MapR Streams.');
}

function importKeys(
  { name, settings, keyRules }: PublisherInput,
  keys: Keys,
  maps: Map<string, { table: string; key?: string[] }>,
): void {
  const file = settings.get('Formatter.captureColumnValuesFile');
  const key = settings.get('Connector.kafkaMessageKey');
  if (key?.value.toUpperCase() === 'USE_TABLE_NAME') key.carried(`publishers.${name}.key.`);
  else key?.notSupported(`A key is a table's name or its key columns. Choose in publishers.${name}.key.`);
  if (!keyRules) {
    keys.key = 'table';
    file?.notSupported('That file is not among those imported. Add it, and import again.');
    return;
  }
  keys.key = 'primary-key';
  file?.carried(`The keys in publishers.${name}.perTable.`);
  keyRules.settle('not-needed', [
    ['trace', "It concerns the Publisher's own log."],
    ['tableNotFound', 'A table without a rule is keyed by its primary key.'],
  ]);
  for (const rule of keyRules.all('rule')) {
    const [mapName = '', ...columns] = itemsOf(rule);
    const found = parseMapName(mapName);
    if (!found || columns.length === 0) throw rule.refusal('(map name,column,...)');
    maps.set(found.map, { table: found.table, key: columns });
    rule.carried(`The key of ${found.table} in publishers.${name}.perTable.`);
  }
  const delimiter = keyRules.get('delimiter');
  if (delimiter && kafkaOptions.shape.keyDelimiter.safeParse(delimiter.value).success) {
    keys.keyDelimiter = delimiter.value;
    delimiter.carried(`publishers.${name}.keyDelimiter.`);
  } else delimiter?.notSupported('The delimiter is one printable ASCII character other than a backslash.');
  const image = keyRules.get('updateUseImage');
  if (image?.oneOf({ after: true, before: false })) image.notNeeded("An update's key is made of its new values.");
  else image?.notSupported("An update's key is made of its new values.");
}

function settleFixed(settings: Settings): void {
  settings.settle('not-needed', [
    ['Common.*', 'The Listener runs the publisher, and the console shows its state.'],
    ['Extract.pwxNode* Extract.pwxXmap*', 'A publisher reads the log files and maps of its group, with no login.'],
    ['Formatter.formatterType', 'These formats are all Avro.'],
    ['Formatter.avroSchemaPrint* Formatter.avroDisplay*', '`tailrace schema` prints a schema.'],
    [
      'Connector.kafkaProducerGuaranteeDelivery Connector.sendMaintainOrder',
      'Each message is delivered exactly once, and in order within its partition.',
    ],
    [
      'Connector.checkpoint* Connector.kafkaCheckpoint* Connector.kafkaFileCheckpoint*',
      'The checkpoint is stored in Kafka, in the same transaction as the messages.',
    ],
  ]);
  settings.settle('not-supported', [
    ['Extract.restart*', "PowerExchange's tokens cannot be used. The publisher starts at the oldest logged change."],
  ]);
}
