import { z } from 'zod';

/** The keys of a publisher, beside those that every application has. */
export const kafkaOptions = z.strictObject({
  topic: z.string().min(1),
});
export type KafkaOptions = z.output<typeof kafkaOptions>;
