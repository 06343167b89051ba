package state

import (
	"context"
	"database/sql/driver"
	"errors"
)

// A preparing connector's connections each parse a query once. To parse it takes SQLite longer than to run it.
//
// sql.Stmt cannot do this for a transaction: to prepare one takes a second connection, which a full pool never gives.
type preparing struct{ driver.Connector }

// sqliteConn is what database/sql uses of the driver's connection, apart from queries.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.SessionResetter
	driver.Validator
}

// A preparedConn keeps every query, as their texts are fixed. A query's rows must be closed before it runs again.
type preparedConn struct {
	sqliteConn
	queries map[string]driver.Stmt
}

func (p preparing) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return preparedConn{conn.(sqliteConn), map[string]driver.Stmt{}}, nil
}

func (c preparedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.queries[query] == nil {
		prepared, err := c.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		c.queries[query] = prepared
	}
	return c.queries[query].(driver.StmtQueryContext).QueryContext(ctx, args)
}

func (c preparedConn) Close() (err error) {
	for _, prepared := range c.queries {
		err = errors.Join(err, prepared.Close())
	}
	return errors.Join(err, c.sqliteConn.Close())
}
