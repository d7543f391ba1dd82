import { mavenProgram } from './java-program';

const KAFKA = '4.4.0';
const DEBEZIUM = '3.7.1.Final';

export const kafkaProgram = mavenProgram({
  name: 'kafka',
  artifacts: [
    ...['kafka_2.13', 'kafka-tools', 'connect-runtime', 'connect-json'].map((id) => `org.apache.kafka:${id}:${KAFKA}`),
    'org.slf4j:slf4j-simple:1.7.36',
  ],
});

export const debeziumProgram = mavenProgram({
  name: 'debezium',
  artifacts: ['postgres', 'mysql'].map((database) => `io.debezium:debezium-connector-${database}:${DEBEZIUM}`),
  without: ['org.apache.kafka', 'org.slf4j'],
});
