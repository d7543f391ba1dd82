import { startKafka } from '@/demo/servers/kafka';
import type { Part } from './stage';

/** A Kafka broker, to which the shop's changes are published in a form that people can read. */
export const kafkaEvents: Part = async (stage) => {
  const broker = await startKafka();
  stage.onStop(() => broker.stop());
  stage.say('Started Apache Kafka');
  return {
    config: {
      connections: { events: { url: broker.url } },
      publishers: { 'to-kafka': { group: 'shop', target: 'events', topic: 'shop.{table}', encoding: 'json' } },
    },
    facts: { Kafka: `${broker.address}, with topics such as shop.orders` },
  };
};
