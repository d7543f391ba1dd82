import { fromJson, type MetadataTransaction, toJson } from '@/server/control/metadata';
import type { Directive } from '@/server/pipeline/specs';

/** Gives an application an order for each of these tables. Its worker takes them up at its group's next revision. */
export async function storeDirectives(
  transaction: MetadataTransaction,
  name: string,
  orders: Map<string, Omit<Directive, 'number'>>,
): Promise<void> {
  if (orders.size === 0) return;
  const row = await transaction.application.update({ where: { name }, data: { lastDirective: { increment: 1 } } });
  const directives = fromJson<Record<string, Directive>>(row.directives);
  for (const [table, order] of orders) directives[table] = { ...order, number: row.lastDirective };
  await transaction.application.update({ where: { name }, data: { directives: toJson(directives) } });
}
