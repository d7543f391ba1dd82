import { describeFailure, type ErrorBody } from './refusal';

export const JSON_LINES = 'application/x-ndjson';

/** A 64-bit integer becomes a string, so that it stays exact. */
export function toJsonText(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) => (typeof item === 'bigint' ? String(item) : item));
}

/** Streams text as fast as the caller takes it. A failure on the way breaks the connection. */
export function download(fileName: string, type: string, chunks: AsyncIterable<string>): Response {
  const source = chunks[Symbol.asyncIterator]();
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const next = await source.next();
      if (next.done) controller.close();
      else controller.enqueue(Buffer.from(next.value));
    },
    cancel: async () => void (await source.return?.()),
  });
  const headers = {
    'Content-Type': `${type}; charset=utf-8`,
    'Content-Disposition': `attachment; filename="${fileName.replace(/[^\w.-]/g, '_')}"`,
  };
  return new Response(body, { headers });
}

/** One line of JSON per item. After a failure on the way, the last line is the error. */
export function jsonLines(fileName: string, batches: AsyncIterable<object[]>): Response {
  async function* lines() {
    try {
      for await (const batch of batches) if (batch.length > 0) yield `${batch.map(toJsonText).join('\n')}\n`;
    } catch (error) {
      yield `${toJsonText({ error: describeFailure(error) } satisfies ErrorBody)}\n`;
    }
  }
  return download(fileName, JSON_LINES, lines());
}

/** For a spreadsheet: marked as UTF-8, and with no cell that it would run as a formula. */
export function csv<Row>(fileName: string, columns: (keyof Row & string)[], batches: AsyncIterable<Row[]>): Response {
  const cell = (value: unknown) => {
    const text = value == null ? '' : typeof value === 'string' ? value : toJsonText(value);
    return `"${text.replace(/^\s*[=+\-@]|^[\t\r]/, "'$&").replaceAll('"', '""')}"`;
  };
  async function* lines() {
    yield `\uFEFF${columns.join()}\r\n`;
    for await (const batch of batches) {
      yield batch.map((row) => `${columns.map((column) => cell(row[column])).join()}\r\n`).join('');
    }
  }
  return download(fileName, 'text/csv', lines());
}
