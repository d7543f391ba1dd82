import { useEffect, useEffectEvent, useState } from 'react';
import type { Trouble } from './callout';
import { troubleOf } from './use-action';

/** Asks at once, and again when `key` changes or on `again()`. The last answer stays until the next has come. */
export function useRequest<Data>(ask: (signal: AbortSignal) => Promise<Data>, key = '') {
  const [round, setRound] = useState(0);
  const [answer, setAnswer] = useState<{ asked: string; data?: Data; problem?: Trouble }>();
  const asked = `${round} ${key}`;
  const send = useEffectEvent(ask);
  useEffect(() => {
    const request = new AbortController();
    void send(request.signal)
      .then(
        (data) => ({ data }),
        (error: unknown) => ({ problem: troubleOf(error) }),
      )
      .then((outcome) => request.signal.aborted || setAnswer({ asked, ...outcome }));
    return () => request.abort();
  }, [asked]);
  return {
    data: answer?.data,
    problem: answer?.problem,
    pending: answer?.asked !== asked,
    again: () => setRound(round + 1),
  };
}
