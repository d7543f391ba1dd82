import type { Address } from './connection-url';

/** The error codes that we tell apart. */
export const Code = {
  None: 0,
  OffsetOutOfRange: 1,
  UnknownTopic: 3,
  MessageTooLarge: 10,
  RecordListTooLarge: 18,
  TopicAuthorizationFailed: 29,
  ClusterAuthorizationFailed: 31,
  TopicAlreadyExists: 36,
  OutOfOrderSequence: 45,
  DuplicateSequence: 46,
  InvalidProducerEpoch: 47,
  InvalidTxnState: 48,
  InvalidProducerIdMapping: 49,
  InvalidTransactionTimeout: 50,
  ConcurrentTransactions: 51,
  TransactionalIdAuthorizationFailed: 53,
  OperationNotAttempted: 55,
  UnknownProducerId: 59,
  InvalidRecord: 87,
  ProducerFenced: 90,
} as const;

export interface ProducerId {
  producerId: string;
  producerEpoch: number;
}

export interface BrokerNode extends Address {
  nodeId: number;
}

export interface FetchedRecord {
  offset: string;
  key: Buffer | null;
  value: Buffer | null;
  headers: Record<string, Buffer>;
  isControlRecord: boolean;
  batchContext: { producerId: string; inTransaction: boolean };
}

interface Coded {
  errorCode: number;
}

type PerTopic<Partition> = { topic: string; partitions: Partition[] }[];
type InTransaction = ProducerId & { transactionalId: string };

/** The requests that kafkajs encodes for us, each with its arguments and its answer. */
export interface Requests {
  Metadata: [
    { topics: string[]; allowAutoTopicCreation: false },
    {
      brokers: BrokerNode[];
      controllerId: number;
      topicMetadata: {
        topic: string;
        topicErrorCode: number;
        partitionMetadata: { partitionId: number; leader: number }[];
      }[];
    },
  ];
  CreateTopics: [
    {
      topics: { topic: string; numPartitions: number; replicationFactor: number; configEntries: object[] }[];
      validateOnly: boolean;
      timeout: number;
    },
    { topicErrors: (Coded & { topic: string; errorMessage: string | null })[] },
  ];
  DescribeConfigs: [
    { resources: { type: number; name: string; configNames: string[] }[] },
    { resources: (Coded & { resourceName: string; configEntries: { configName: string; configValue: string }[] })[] },
  ];
  GroupCoordinator: [{ groupId: string; coordinatorType: 1 }, Coded & { coordinator: BrokerNode }];
  InitProducerId: [{ transactionalId: string | null; transactionTimeout: number }, Coded & ProducerId];
  AddPartitionsToTxn: [
    InTransaction & { topics: PerTopic<number> },
    { errors: { topic: string; partitionErrors: Coded[] }[] },
  ];
  EndTxn: [InTransaction & { transactionResult: boolean }, Coded];
  ListOffsets: [
    { isolationLevel: 0 | 1; topics: PerTopic<{ partition: number; timestamp: number }> },
    { responses: PerTopic<Coded & { partition: number; offset: string }> },
  ];
  Fetch: [
    {
      isolationLevel: 0 | 1;
      maxWaitTime: number;
      minBytes: number;
      maxBytes: number;
      topics: PerTopic<{ partition: number; fetchOffset: number; maxBytes: number }>;
    },
    {
      responses: {
        partitions: (Coded & {
          partition: number;
          highWatermark: string;
          lastStableOffset: string;
          abortedTransactions: object[];
          messages: FetchedRecord[];
        })[];
      }[];
    },
  ];
}

export interface ProduceAnswer {
  topics: { topicName: string; partitions: (Coded & { partition: number; baseOffset: string })[] }[];
}
